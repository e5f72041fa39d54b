"""`remand report`: which agents got worse, and why."""

import argparse
import time
from contextlib import closing

from remand.cli.time_range import add_time_range
from remand.operations.report import agent_report, report
from remand.schemas.config.load import load_config
from remand.schemas.times import WEEK_S
from remand.workers.audit.trends.overview import read_overview, read_trend
from remand.workers.audit.trends.period import Period
from remand.workers.audit.trends.series import usual_period
from remand.workers.store.letters import count_waiting
from remand.workers.store.store import AuditStore


def configure(parser: argparse.ArgumentParser) -> None:
    add_time_range(parser)
    parser.add_argument("--agent", help="one agent, with its failures by cause")


def run(args: argparse.Namespace) -> int:
    with closing(AuditStore(load_config(args.config))) as store, store.transaction() as connection:
        if args.since is not None:
            period = Period.between(args.since, args.until or time.time())
        elif args.until is not None:
            period = Period.last(WEEK_S, args.until)
        else:
            period = usual_period(connection, time.time(), args.agent and [args.agent])
        if args.agent:
            text = agent_report(period, read_trend(connection, period, args.agent))
        else:
            text = report(read_overview(connection, period), count_waiting(connection, None))
    print(text)
    return 0
