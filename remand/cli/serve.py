"""`remand serve`: the HTTP gateway and the review console."""

import argparse

from remand.schemas.config.load import load_config
from remand.schemas.errors import require_extra
from remand.workers.runtime.logs import start_logging


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8480, help="0 picks a free one (default 8480)")
    parser.add_argument(
        "--host", default="127.0.0.1", help="any but a loopback address needs server.token"
    )


def run(args: argparse.Namespace) -> int:
    require_extra("server", "fastapi")
    from remand.server.base import listen

    start_logging()
    config = load_config(args.config)
    with listen(config, args.host, args.port) as listener:
        from remand.server.gateway import run_gateway

        run_gateway(config, args.config, listener)
    return 0
