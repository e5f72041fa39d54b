"""`remand erase`: remove a conversation, an event or a metadata value, and say what remains."""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from remand.operations.erase import Erased, Subject, erase
from remand.operations.retention import read_retention
from remand.operations.text import printable
from remand.schemas.config.load import load_config
from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError, Unavailable
from remand.schemas.times import format_time
from remand.streams.clients import KafkaUnreachable
from remand.workers.heads import tell_devices_to_erase
from remand.workers.store.database import DatabaseUnavailable
from remand.workers.store.store import AuditStore

_BIGQUERY_ROWS = {
    "conversation": "JSON_VALUE(body, '$.conversation_id') = @value",
    "event": "@value IN (event_id, JSON_VALUE(body, '$.root_id'))",
}
# A date that far ahead can't be written.
_FOR_EVER_S = 1e11


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--conversation", type=_given, metavar="ID", help="its events")
    what.add_argument(
        "--event", type=_given, metavar="ID", help="it, and the attempts to correct it"
    )
    what.add_argument(
        "--metadata", type=_pair, metavar="FIELD=VALUE", help="events such as user_id=42"
    )
    parser.add_argument("--agent", type=_given, help="only this agent's, where ids aren't unique")
    parser.add_argument("--dry-run", action="store_true", help="count, and erase nothing")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    if args.metadata:
        subject = Subject("metadata", args.metadata[1], args.metadata[0], args.agent)
    elif args.event:
        subject = Subject("event", args.event, agent=args.agent)
    else:
        subject = Subject("conversation", args.conversation, agent=args.agent)
    with closing(AuditStore(config)) as store:
        try:
            erased = erase(config, store, subject, dry_run=args.dry_run)
        except (Unavailable, DatabaseUnavailable, KafkaUnreachable) as error:
            raise RemandError(f"the erasure is not complete, so run it again: {error}") from error
        print("Would erase" if args.dry_run else "Erased", f"from {store.address}:")
    print(*_counts(config, erased), sep="\n", flush=True)
    on_devices = _reach_devices(config, subject, args.dry_run)
    print("\nStill held:", *_remains(config, subject, erased), on_devices, sep="\n")
    return 0 if erased.records or erased.letter_ids or erased.cache_entries else 1


def _counts(config: Config, erased: Erased) -> Iterator[str]:
    agents = Counter(ids.agent for ids in erased.records.values())
    by_agent = ", ".join(f"{total:,} of {printable(name)}" for name, total in agents.most_common())
    yield f"  verdicts       {len(erased.records):,}" + (f" ({by_agent})" if agents else "")
    yield f"  labels         {erased.labels:,}"
    yield f"  corrections    {erased.corrections:,}"
    yield f"  dead letters   {len(erased.letter_ids):,}"
    if config.redis_url:
        yield f"  Redis entries  {erased.cache_entries:,}"


def _reach_devices(config: Config, subject: Subject, dry_run: bool) -> str:
    try:
        if not dry_run:
            tell_devices_to_erase(config, subject.mark)
    except RemandError as error:
        return f"  Labels on edge devices, if any: until you run this again, since {error}"
    return "  Labels on edge devices, if any: until each device is next online"


def _remains(config: Config, subject: Subject, erased: Erased) -> Iterator[str]:
    now = time.time()
    if erased.unchecked:
        yield (
            f"  The database: {erased.unchecked:,} passes from an earlier release, whose metadata "
            "is no longer known. Erase any of them by conversation."
        )
    if not config.redis_url and config.cache.enabled:
        until = format_time(now + config.cache.ttl_s)
        yield f"  Each worker's own cache, in memory: until it restarts, or {until}"
    try:
        for topic, masked, at_most_s in read_retention(config):
            until = "you delete it"
            if at_most_s is not None and at_most_s < _FOR_EVER_S:
                until = f"{format_time(now + at_most_s)} at the latest"
            yield f"  Kafka topic {topic} ({'masked' if masked else 'raw'}): until {until}"
    except RemandError as error:
        yield f"  Kafka's topics: until their retention ends, which is not known ({error})"
    if bigquery := config.audit.bigquery:
        table = f"`{bigquery.project}.{bigquery.dataset}.{bigquery.table}`"
        rows = _BIGQUERY_ROWS.get(subject.kind, f"STRPOS(body, '{subject.of_any_agent}') > 0")
        rows += " AND JSON_VALUE(body, '$.agent') = @agent" if subject.agent else ""
        yield f"  BigQuery table {table}: until its partitions expire, or you run"
        yield f"    DELETE {table} WHERE verdict_id IN"
        yield f"      (SELECT verdict_id FROM {table} WHERE {rows})"


def _given(text: str) -> str:
    if not text or not text.isprintable():
        raise argparse.ArgumentTypeError("it is empty, or holds a control character")
    return text


def _pair(text: str) -> tuple[str, str]:
    name, _, value = _given(text).partition("=")
    if not (name and value):
        raise argparse.ArgumentTypeError("write it as FIELD=VALUE, such as user_id=42")
    return name, value
