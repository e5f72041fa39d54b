"""Events for the parity check, where the operator gives none."""

from pathlib import Path

from remand.schemas.event import Event, Source
from remand.schemas.yaml_file import read_yaml


def built_in_samples() -> list[Event]:
    return [
        Event(output=output, sources=[Source(case["source"])])
        for case in read_yaml(Path(__file__).with_suffix(".yaml"))
        for output in case["outputs"]
    ]
