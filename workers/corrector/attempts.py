"""A new attempt as a record for the outputs topic."""

from typing import Any

import msgspec

from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.streams.handler import Output


def attempt_output(topic: str, request: Correction, output: Any) -> Output:
    event = output if isinstance(output, Event) else request.answer(output)
    return Output(topic, request.correction_id.encode(), msgspec.json.encode(event))
