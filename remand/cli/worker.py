"""`remand worker NAME`: run one worker until SIGTERM or Ctrl-C."""

import argparse
import importlib
import logging
import signal

from prometheus_client import ProcessCollector

from remand.schemas.config.load import load_config
from remand.workers.runtime.context import WorkerContext
from remand.workers.runtime.interpreter import tune_interpreter
from remand.workers.runtime.logs import start_logging
from remand.workers.runtime.probes import serve_probes

WORKERS = {
    "laya": "laya",
    "referee": "referee",
    "corrector": "corrector.worker",
    "cache": "cache",
    "monitor": "monitor.worker",
    "audit": "audit.worker",
    "ingest": "ingest.worker",
    "learner": "learner.worker",
}

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=WORKERS)
    parser.add_argument(
        "--metrics-port",
        type=int,
        default=0,
        metavar="PORT",
        help="for /metrics, /healthz and /readyz; 0, the default, picks a free port and logs it",
    )
    parser.add_argument("--metrics-host", default="127.0.0.1", metavar="HOST")


def run(args: argparse.Namespace) -> int:
    start_logging()
    tune_interpreter()
    context = WorkerContext(args.name, load_config(args.config), args.config)
    ProcessCollector(registry=context.registry)

    def stop(*_: object) -> None:
        if context.health is None:
            # Nothing has been read yet, and a model download shouldn't have to finish first.
            raise SystemExit(0)
        context.stop.set()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    with serve_probes(context, args.metrics_host, args.metrics_port) as port:
        log.info(
            "%s worker: metrics on http://%s:%d/metrics",
            args.name,
            args.metrics_host,
            port,
            extra={"metrics_port": port},
        )
        run_worker(context)
    return 0


def run_worker(context: WorkerContext) -> None:
    importlib.import_module(f"remand.workers.{WORKERS[context.name]}").run(context)
