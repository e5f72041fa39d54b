"""What the topics, the database and the cache hold, and what of it is lost or doubled."""

import json
from base64 import b64decode
from collections import Counter
from typing import NamedTuple

import redis
from sqlalchemy import create_engine, make_url, text

from remand.streams.scan import scan

# Each table's key, in the fields of its records.
KEYS = {
    "verdicts": ("verdict_id", "revision"),
    "labels": ("label_id",),
    "corrections": ("correction_id", "status"),
    "dead_letters": ("worker", "position", "timestamp"),
}


class Stored(NamedTuple):
    """`rows` has each table's records by their keys, and `cache` each entry's value."""

    rows: dict
    cache: dict


def read_topic(config, name):
    return [json.loads(record.value) for record in scan(config, getattr(config.topics, name))]


def read_positions(config, names):
    topics = (getattr(config.topics, name) for name in names)
    return {(r.topic, r.partition, r.offset) for topic in topics for r in scan(config, topic)}


def query(config, sql):
    """Without Remand's own code, which would migrate the database."""
    url = make_url(config.sql_url)
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
    engine = create_engine(url)
    try:
        with engine.connect() as connection:
            return connection.scalars(text(sql)).all()
    finally:
        engine.dispose()


def read_stored(config):
    rows = {
        table: by_key(table, map(json.loads, query(config, f"SELECT body FROM {table}")))
        for table in KEYS
    }
    with redis.Redis.from_url(config.redis_url) as client:
        return Stored(rows, {key: client.hget(key, "value") for key in client.scan_iter()})


def by_key(table, records):
    return {json.dumps([record[name] for name in KEYS[table]]): record for record in records}


def release_of(record):
    """Today's verdicts and corrections have a field that the first release's lack."""
    return "new" if record.keys() & {"metadata_hashes", "barred_tools"} else "old"


def open_chains(corrections):
    return {step["chain_id"] for step in corrections} - {
        step["chain_id"] for step in corrections if step["status"] != "requested"
    }


def outcome_faults(inputs, topics):
    """`inputs` are positions on a topic, and pairs of a device and a sequence number."""
    firsts = [verdict for verdict in topics["verdicts"] if verdict["revision"] == 1]
    outcomes = Counter(tuple(each["origin"].values()) for each in firsts + topics["dead_letters"])
    steps = topics["corrections"]
    failed = {v["verdict_id"] for v in firsts if v["verdict"] == "FAIL" and not v["parent_id"]}
    requests = Counter((s["root_id"], s["attempt"]) for s in steps if s["status"] == "requested")
    ends = Counter(step["root_id"] for step in steps if step["status"] != "requested")
    return {
        "records with no outcome": len(inputs - outcomes.keys()),
        "second outcomes": outcomes.total() - len(outcomes),
        "outcomes of no record": len(outcomes.keys() - inputs),
        "sound records made dead letters": sum(
            not b64decode(letter["key"] or "").startswith(b"poison")
            for letter in topics["dead_letters"]
        ),
        "FAILs with no chain": len(failed - {step["chain_id"] for step in steps}),
        "chains left open": len(open_chains(steps)),
        "requests made twice": requests.total() - len(requests),
        "chains ended twice": ends.total() - len(ends),
    }


def storage_faults(before, after, topics):
    return {
        "records not in the database": sum(
            len(by_key(table, topics[table]).keys() - after.rows[table].keys()) for table in KEYS
        ),
        "old rows lost or changed": sum(
            not _holds(after.rows[table].get(key), record)
            for table in KEYS
            for key, record in before.rows[table].items()
        ),
        "old cache entries lost": len(before.cache.keys() - after.cache.keys()),
    }


def count_faults(config):
    """The charts, the estimates and the review queue each rest on a count of their own."""
    (total,) = query(config, "SELECT count(*) FROM verdicts WHERE revision = 1")
    sums = {
        "the charts": "sum(outputs) FROM trends",
        "the estimates": "sum(total) FROM day_tallies",
        "the causes": "sum(outputs) FROM causes WHERE kind = 'all' AND span = 3600",
    }
    faults = {
        f"verdicts miscounted in {name}": abs(total - int(query(config, f"SELECT {sql}")[0] or 0))
        for name, sql in sums.items()
    }
    unranked = "SELECT count(*) FROM verdicts WHERE queue IS NOT NULL AND priority IS NULL"
    return faults | {"verdicts missing from the queue": query(config, unranked)[0]}


def _holds(new, old):
    """A row may gain fields, and a PASS its event."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(_holds(new.get(k), v) for k, v in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(_holds, new, old))
    return old is None or new == old
