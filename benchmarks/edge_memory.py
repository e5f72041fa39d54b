"""Peak resident memory of `remand edge run`, with the ONNX model, in each way of running it.

python -m benchmarks.edge_memory [EVENTS_FILE] [--limit N]
"""

import argparse
import json
import os
import re
import sys
import tempfile
from itertools import islice
from pathlib import Path

import msgspec

from remand.edge.export.samples import built_in_samples
from remand.schemas.config.load import load_config
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events
from remand.streams.handler import Output
from remand.streams.local.kafka import LocalKafka
from remand.streams.send import send
from remand.streams.topics import ensure_topics
from tests.support.serving import Serving
from tests.support.wait import wait_until

TARGET_MB = 1000
WAYS = {
    "offline, first start (converts the model)": {},
    "offline": {},
    "offline, text kept on the device": {"keep_text_on_device": True},
    "group": {"mode": "group"},
}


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
        wait_until(lambda: board.metric("remand_actions_total") == total, 3600, interval_s=1)
    else:
        for event in events:
            board.http.post("/v1/review", content=event, timeout=600).raise_for_status()
    status = Path(f"/proc/{board.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="events; the export's own samples by default")
    parser.add_argument("--limit", type=int, default=200)
    args = parser.parse_args()
    found = (e for _, e in read_events(args.file, EventReader())) if args.file else None
    events = [msgspec.json.encode(e) for e in islice(found or built_in_samples(), args.limit)]
    large, peaks = largest_event(), []
    print(
        f"{'peak MB':44}{f'{len(events)} events':>12}{f'then one of {len(large) / 1e6:.1f} MB':>22}"
    )
    with tempfile.TemporaryDirectory() as name, LocalKafka(Path(name) / "kafka") as broker:
        folder = Path(name)
        environment = {**os.environ, "REMAND_CACHE_DIR": str(folder / "cache")}
        for way, edge in WAYS.items():
            path = folder / "remand.yaml"
            settings = {"kafka": {"bootstrap.servers": broker.address}, "data_dir": name}
            # The edge extra brings no spaCy.
            policy = {"referee": {"graphs": {"parser": "none"}}}
            path.write_text(json.dumps({**settings, "policy": policy, "edge": edge}))
            config = load_config(path)
            ensure_topics(config)
            command = ["edge", "run", "--config", path, "--port", "{port}"]
            with Serving(folder, *command, env=environment) as board:
                board.await_ok()
                peaks += [review(board, config, events), review(board, config, [large])]
            print(f"{way:44}{peaks[-2]:12.0f}{peaks[-1]:22.0f}", flush=True)
    return int(max(peaks) >= TARGET_MB)


if __name__ == "__main__":
    sys.exit(main())
