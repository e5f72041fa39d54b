"""The `remand` command.

Each command is a module with `configure(parser)` and `run(args) -> int`. Only the chosen one is
imported, so no command pays for another's dependencies.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from remand.schemas.errors import RemandError

COMMANDS = {
    "demo": "stream sample traffic through a local stack and show the verdicts",
    "review": "review a file of events, with no broker",
    "broker": "run a local Kafka broker",
    "up": "run a broker, unless one is configured, every worker and the console",
    "worker": "run one worker",
    "topics": "create the topics on the configured cluster",
    "produce": "publish a file of events",
    "tail": "print a topic's committed records",
    "serve": "run the HTTP gateway and the review console",
    "explain": "show why an event got its verdict",
    "report": "say which agents got worse, and why",
    "reconcile": "prove one outcome for each input record",
    "redrive": "retry dead letters",
    "evaluate": "measure a policy on labelled events",
    "calibrate": "refit Laya's head and thresholds on your labels",
    "heads": "list the heads that Laya has learned, promote one, or roll one back",
    "train": "train a small classifier on your labels",
    "replay": "show what another policy would have decided",
    "export": "write labelled events or preference pairs from the audit store",
    "erase": "remove a conversation, an event or a user from the database and the cache",
    "rules": "check and test rule files",
    "edge": "export a model for an RK3588 board, or run on one",
    "doctor": "check the set-up and say how to get what is missing",
}


def build_parser(chosen: Sequence[str]) -> argparse.ArgumentParser:
    """The parser, with the arguments of the chosen commands filled in."""
    parser = argparse.ArgumentParser(prog="remand", description="Review AI agents' outputs.")
    parser.add_argument("--version", action="version", version=f"remand {version('remand')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in chosen:
            add_config_option(command, default=os.environ.get("REMAND_CONFIG") or None)
            module = importlib.import_module(f"remand.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def add_config_option(parser: argparse.ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    parser.add_argument(
        "--config", type=Path, default=default, metavar="FILE", help="settings, in YAML"
    )


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        args = build_parser(argv[:1]).parse_args(argv)
        if args.config is None and Path("remand.yaml").is_file():
            print("remand: ./remand.yaml is not used unless --config names it", file=sys.stderr)
        status: int = args.run(args)
    except RemandError as error:
        print(f"remand: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        if error.filename is None:
            raise
        print(f"remand: {error.filename}: {error.strerror}", file=sys.stderr)
        return 2
    return status
