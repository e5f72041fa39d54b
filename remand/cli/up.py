"""`remand up`: the broker, unless one is configured, every worker, and the console."""

import argparse
import logging
import socket
import time
from contextlib import ExitStack, closing, suppress

import msgspec

from remand.cli.stack import Children, interrupt_on_sigterm
from remand.cli.worker import WORKERS
from remand.schemas.config.load import KAFKA_VARIABLE, REDIS_VARIABLE, load_config
from remand.schemas.config.root import Config
from remand.schemas.config.running_stack import announced, running_broker
from remand.schemas.errors import RemandError, require_extra
from remand.streams.clients import DEFAULT_PORT
from remand.streams.local.children import LOOPBACK, free_port
from remand.streams.local.kafka import LocalKafka
from remand.streams.local.redis import LocalRedis
from remand.streams.topics import ensure_topics
from remand.workers.review.policies import Policies
from remand.workers.runtime.logs import start_logging

_EXTRAS = {
    "monitor": ("monitor", "faust"),
    "ingest": ("otlp", "opentelemetry.proto"),
    "console": ("server", "fastapi"),
}
# Not the port of `remand serve`, which may be run beside this.
_CONSOLE_PORT = 8481

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=int,
        default=DEFAULT_PORT,
        help=f"for the local broker (default {DEFAULT_PORT}); 0 picks a free one",
    )
    parser.add_argument(
        "--console-port",
        type=int,
        metavar="PORT",
        help=f"for the console and the gateway (default {_CONSOLE_PORT}, or else a free one)",
    )
    parser.add_argument(
        "--metrics-port",
        type=int,
        default=0,
        metavar="PORT",
        help=f"the first of a row of ports for {', '.join(WORKERS)}; 0 picks free ones",
    )


def run(args: argparse.Namespace) -> int:
    start_logging()
    config = load_config(args.config)
    with suppress(KeyboardInterrupt), interrupt_on_sigterm(), ExitStack() as stack:
        if running := running_broker(config.data_path):
            raise RemandError(f"`remand up` is running on {config.data_path}, at {running}")
        # A taken port, a bad rule file or a missing model is then one error, before anything has
        # started. The port comes first, since the model may be a long download.
        if local := "bootstrap.servers" not in config.kafka:
            free_port(args.port)
        Policies(config).warm_up()
        variables = {}
        if local:
            kafka = stack.enter_context(LocalKafka(config.data_path / "kafka", args.port))
            variables[KAFKA_VARIABLE] = kafka.address
            stack.enter_context(announced(config.data_path, kafka.address))
            config = msgspec.structs.replace(
                config, kafka={**config.kafka, "bootstrap.servers": kafka.address}
            )
            if not config.redis_url:
                try:
                    variables[REDIS_VARIABLE] = stack.enter_context(LocalRedis()).url
                except RemandError as error:
                    log.warning("no local Redis, so each worker keeps its own cache: %s", error)
        ensure_topics(config)
        children = stack.enter_context(closing(Children(args.config, variables)))
        for index, name in enumerate(WORKERS):
            if _can_run(name, config, variables):
                port = args.metrics_port and args.metrics_port + index
                children.start(name, ["worker", name, "--metrics-port", str(port)])
        log.info(
            "Kafka is on %s, and the workers are starting with %s; Ctrl-C stops it",
            config.kafka["bootstrap.servers"],
            args.config or "the default config",
        )
        stack.callback(log.info, "stopping, once the workers have committed what they began")
        if _can_run("console", config, variables):
            port = args.console_port or _console_port()
            children.start("console", ["serve", "--port", str(port)])
            while not _is_listening(port):
                children.check()
                time.sleep(0.2)
            print(f"Ready: the console is at http://{LOOPBACK}:{port}/console", flush=True)
        while True:
            children.check()
            time.sleep(0.5)
    return 0


def _console_port() -> int:
    try:
        return free_port(_CONSOLE_PORT)
    except RemandError:
        return free_port()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _can_run(name: str, config: Config, variables: dict[str, str]) -> bool:
    if name == "cache":
        return bool(config.redis_url or REDIS_VARIABLE in variables)
    try:
        if name in _EXTRAS:
            require_extra(*_EXTRAS[name])
    except RemandError as error:
        log.warning("the %s process is left out: %s", name, error)
        return False
    return True
