"""Peak resident memory of `remand edge run`, with the ONNX model, offline and in a group.

python -m benchmarks.edge_memory [EVENTS_FILE] [--limit N] [--first-start]
"""

import argparse
import json
import os
import sys
from itertools import islice

import msgspec

from benchmarks.pipeline import Pipeline, broker_and_folder, peak_mb
from remand.edge.export.samples import built_in_samples
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events
from remand.streams.handler import Output
from remand.streams.send import send
from tests.support.serving import Serving
from tests.support.wait import wait_until

MAX_MB = 800
MODES = ("offline", "group")


def largest_event():
    lines = (
        f"Clause {n} lets branch {n % 977} hold stock for {n % 89} days." for n in range(79_000)
    )
    event = {"output": "Branch 5 may keep goods for 400 days.", "sources": [" ".join(lines)]}
    return json.dumps(event).encode()


def review(board, config, events):
    if config.edge.mode == "group":
        total = board.metric("remand_actions_total") + len(events)
        send(config, [Output(config.topics.outputs, None, event) for event in events])
        wait_until(lambda: board.metric("remand_actions_total") == total, 3600, interval_s=0.2)
    else:
        for event in events:
            board.http.post("/v1/review", content=event, timeout=600).raise_for_status()
    return peak_mb(board.process.pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="events; the export's own samples by default")
    parser.add_argument("--limit", type=int, default=200)
    parser.add_argument(
        "--first-start", action="store_true", help="download and convert the model anew"
    )
    args = parser.parse_args()
    found = (e for _, e in read_events(args.file, EventReader())) if args.file else None
    events = [msgspec.json.encode(e) for e in islice(found or built_in_samples(), args.limit)]
    large, peaks = largest_event(), []
    print(
        f"{'peak MB':10}{f'{len(events)} events':>12}{f'then one of {len(large) / 1e6:.1f} MB':>22}"
    )
    with broker_and_folder() as (address, folder):
        fresh = {"REMAND_CACHE_DIR": str(folder / "cache")} if args.first_start else {}
        # The edge extra brings no spaCy.
        settings = {"data_dir": str(folder), "policy": {"referee": {"graphs": {"parser": "none"}}}}
        for mode in MODES:
            with Pipeline(address, folder, edge={"mode": mode}, **settings) as pipeline:
                command = ["edge", "run", "--config", pipeline.path, "--port", "{port}"]
                with Serving(folder, *command, env=os.environ | fresh) as board:
                    board.await_ok()
                    peaks += [review(board, pipeline.config, each) for each in (events, [large])]
            print(f"{mode:10}{peaks[-2]:12.0f}{peaks[-1]:22.0f}", flush=True)
    print(f"The limit is {MAX_MB} MB")
    return max(peaks) > MAX_MB


if __name__ == "__main__":
    sys.exit(main())
