"""`remand edge`: export Laya's encoder for an RK3588 board, or review on one."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from remand.cli import add_config_option
from remand.schemas.config.load import load_config
from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, ConfigError, RemandError, require_extra
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_events

_REFERENCES = {"fp32": "ONNX in fp32 (must agree)", "served": "ONNX as servers run it"}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    export = actions.add_parser("export", help="convert the encoder, and check it on the simulator")
    add_config_option(export)
    export.add_argument(
        "output", type=Path, nargs="?", default="laya-rk3588", help="a new folder (laya-rk3588)"
    )
    export.add_argument(
        "--samples", type=Path, metavar="FILE", help="your own events, in place of the built-in"
    )
    export.add_argument(
        "--limit", type=int, default=200, metavar="N", help="events to compare (default 200)"
    )
    export.add_argument(
        "--tokens", type=int, metavar="N", help="the fixed input length (default: as on the CPU)"
    )
    export.add_argument("--precision", choices=("fp16", "int8"), default="fp16")

    device = actions.add_parser("run", help="review on this device")
    add_config_option(device)
    device.add_argument("--mode", choices=("offline", "group"), help="overrides edge.mode")
    device.add_argument("--host", default="127.0.0.1", help="(default 127.0.0.1)")
    device.add_argument(
        "--port", type=int, default=19527, help="for reviews, metrics and probes (default 19527)"
    )


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if args.action == "export":
        return _export(args, config)
    if (args.mode or config.edge.mode) == "group":
        return _join_group(args, config)
    return _serve_offline(args, config)


def _export(args: argparse.Namespace, config: Config) -> int:
    from remand.edge.export.build import export
    from remand.edge.export.samples import built_in_samples

    try:
        manifest = export(
            config.policy.laya,
            _events(args.samples, config) if args.samples else built_in_samples(),
            args.output,
            limit=args.limit,
            tokens=args.tokens,
            precision=args.precision,
            say=lambda line: print(line, file=sys.stderr),
        )
    except OSError as error:
        raise RemandError(f"can't write {args.output}: {error}") from error
    for key, found in manifest.agreement.items():
        print(
            f"Against {_REFERENCES[key]}: {found.verdicts_differ} of {found.events} verdicts and "
            f"{found.routes_differ} escalations differ; risk moves by at most "
            f"{found.largest_risk_change}."
        )
    print(f"Wrote {args.output}. Copy it to the board, and name it in `policy.laya.rknn_model`.")
    return 0


def _events(path: Path, config: Config) -> Iterator[Event]:
    for row, event in read_events(path, EventReader(config.input, config.limits)):
        if isinstance(event, BadRecord):
            raise RemandError(f"{path}, {row.place}: {event}")
        yield event


def _join_group(args: argparse.Namespace, config: Config) -> int:
    from remand.cli import worker

    if config.edge.keep_text_on_device:
        raise ConfigError(
            "edge.keep_text_on_device needs mode `offline`: in a group, the text comes from Kafka"
        )
    return worker.run(
        argparse.Namespace(
            name="laya", config=args.config, metrics_host=args.host, metrics_port=args.port
        )
    )


def _serve_offline(args: argparse.Namespace, config: Config) -> int:
    require_extra("edge", "fastapi")
    from fastapi import Request, Response
    from prometheus_client import CollectorRegistry, ProcessCollector

    from remand.edge.device import Device
    from remand.edge.spool import SpoolFull
    from remand.server.base import base_app, listen, serve
    from remand.server.device_labels import labels_router
    from remand.server.replies import problem
    from remand.server.review import review_router
    from remand.workers.runtime.logs import start_logging

    start_logging()
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    with listen(config, args.host, args.port) as listener:
        device = Device(config, args.config, registry)
        try:
            app = base_app(config, registry, ready=device.ready)
            app.include_router(review_router(config, device.review, device.screen))
            if config.edge.keep_text_on_device:
                app.include_router(labels_router(config, device.learning.add_label))

            @app.exception_handler(SpoolFull)
            async def no_room(_: Request, error: SpoolFull) -> Response:
                return problem(507, "spool_full", str(error))

            serve(app, listener)
        finally:
            device.close()
    return 0
