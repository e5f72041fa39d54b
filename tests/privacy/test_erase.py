"""`remand erase`, and what retention leaves alone."""

import json
import threading
from contextlib import closing
from functools import partial

import msgspec
import pytest
import redis
from sqlalchemy import func, select, update

from remand.cli import main
from remand.operations.erase import Subject, erase
from remand.schemas.config.root import Config
from remand.schemas.erasure import metadata_hashes
from remand.schemas.times import DAY_S
from remand.workers import cache as cache_worker
from remand.workers.audit import worker as audit_worker
from remand.workers.runtime.context import WorkerContext
from remand.workers.store import tables
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.rows import to_row
from remand.workers.store.store import AuditStore
from remand.workers.store.writing import write_rows
from tests.support import audit
from tests.support.audit import correction, counts, event, failed, label, letter, passed
from tests.support.loops import has_finished
from tests.support.pipeline import on_thread, workers
from tests.support.wait import free_port, wait_until

SUBJECTS = {
    "conversation": Subject("conversation", "chat-ann"),
    "metadata": Subject("metadata", "ann", "user.name"),
    "event": Subject("event", "event-ann"),
}


def records_of(name, **fields):
    """A failed answer with its label and corrections, a new attempt, a plain PASS and a letter."""
    metadata = {"user": {"name": name}}
    ids = {"conversation_id": f"chat-{name}", "age_s": 1, **fields}
    hashed = {"metadata_hashes": metadata_hashes(metadata), **ids}
    first = failed(name, event=event(name, f"Dear {name}, no.", metadata=metadata), **hashed)
    first.evidence_spans[0].source_id = f"files-of-{name}"
    # An attempt that its agent published without the metadata.
    second = failed(f"{name}-2", event=event(name), root_id=first.event_id, attempt=1, **ids)
    follows = {"conversation_id": first.conversation_id}
    broken = {"id": first.event_id, **follows, "metadata": metadata, "output": 5, "sources": 1}
    return [
        label(first, "FAIL", note=f"Rude to {name}"),
        correction(first, event=first.event, **follows),
        correction(second, "corrected", final_output=f"Dear {name}, yes.", **follows),
        first,
        second,
        passed(f"{name}-3", **hashed),
        letter(record=json.dumps(broken).encode(), age_s=1 + len(name), worker=name),
    ]


def dump(store):
    with store.transaction() as connection:
        return str([connection.execute(select(t)).all() for t in tables.metadata.sorted_tables])


@pytest.mark.parametrize("kind", SUBJECTS)
@pytest.mark.parametrize("stored", [7, 3], ids=["stored", "partly_on_its_topic"])
def test_nothing_is_left_and_nothing_comes_back(kind, stored, store):
    ann, bob = records_of("ann"), records_of("bob")
    store.add([*ann[:stored], *bob])
    erase(Config(), store, SUBJECTS[kind])
    for record in (*ann[stored:], *ann, *bob):
        store.add([record])
    spared = int(kind == "event")
    left = counts(store)
    assert (left["verdicts"], left["labels"]) == (3 + spared, 1)
    assert (left["corrections"], left["dead_letters"]) == (2, 1)
    assert "Dear bob" in dump(store) and "Dear ann" not in dump(store)
    assert "files-of-bob" in dump(store) and "files-of-ann" not in dump(store)
    assert spared or "chat-ann" not in dump(store)


def test_every_table_is_erased_from_or_holds_only_counts_and_hashes():
    others = {"dead_letters", "correction_steps", "causes", "redrives", "erasures", "backfill"}
    others |= {"tallies", "day_tallies", "trends", "criteria"}
    assert {t.name for t in tables.metadata.sorted_tables if "verdict_id" not in t.c} == others


def test_later_events_other_agents_and_a_dry_run_are_left_alone(store):
    store.add([*records_of("ann"), passed("other", agent="other", conversation_id="chat-ann")])
    subject, before = SUBJECTS["conversation"]._replace(agent="support-bot"), dump(store)
    assert len(erase(Config(), store, subject, dry_run=True).records) == 3
    assert dump(store) == before
    erase(Config(), store, subject)
    store.add([passed("later", age_s=-1, conversation_id="chat-ann")])
    assert counts(store)["verdicts"] == 2 and store.latest("verdict-other")


def test_a_record_that_is_cut_off_is_found_by_the_names_in_it(store):
    store.add([letter(record=b'{"metadata": {"user_id": 42}, "session_id": "s-1", "outp')])
    for subject in (Subject("metadata", "42", "user_id"), Subject("conversation", "s-1")):
        assert erase(Config(), store, subject, dry_run=True).letter_ids
    assert not erase(Config(), store, Subject("metadata", "4", "user_id")).letter_ids


def test_an_erased_answers_chain_is_closed_and_does_not_start_again(store):
    store.add([verdict := failed()])
    chains = CorrectionStore(store.engine)
    assert chains.claim(verdict.verdict_id, "verdicts:0:1")
    chains.add_step(request := correction(verdict, conversation_id="chat-ann"))
    erase(Config(), store, Subject("event", verdict.event_id))
    assert not chains.claim(verdict.verdict_id, "verdicts:0:1")
    assert chains.settled([request.correction_id])[request.correction_id].outcome == "erased"
    assert "chat-ann" not in dump(store) and verdict.event_id not in dump(store)


def test_a_write_that_is_under_way_is_waited_for(store):
    erasure = threading.Thread(target=erase, args=(Config(), store, Subject("event", "event-a")))
    with store.transaction() as connection:
        write_rows(connection, [to_row(failed(), 0)])
        erasure.start()
        erasure.join(0.3)
    erasure.join()
    assert counts(store)["verdicts"] == 0


def test_an_earlier_releases_plain_pass_is_found_through_its_topic(kafka_settings, tmp_path):
    _, config = audit.write_config(tmp_path, **kafka_settings)
    hers = event("a", metadata={"user_id": 42})
    (origin,) = audit.publish_inputs(config, hers)
    bare = msgspec.structs.replace(passed("a", event=hers, origin=origin), event=None)
    with closing(AuditStore(config)) as store:
        store.add([bare, passed("expired")])
        with store.transaction() as connection:
            old = func.replace(tables.verdicts.c.body, '"metadata_hashes":[],', "")
            connection.execute(update(tables.verdicts).values(body=old))
        erased = erase(config, store, Subject("metadata", "42", "user_id"))
    assert (list(erased.records), erased.unchecked) == (["verdict-a"], 1)


def replay(config, group):
    """New consumer groups read the topics from their start."""
    topics = config.topics
    read = {
        audit_worker: [topics.verdicts, topics.labels, topics.corrections, topics.dead_letters],
        cache_worker: [topics.verdicts],
    }
    for worker, names in read.items():
        context = WorkerContext(f"{group}-{len(names)}", config)
        with on_thread(partial(worker.run, context), context.stop):
            wait_until(partial(has_finished, config, context.name, names), interval_s=0.3)


def test_the_command_empties_the_files_and_redis_for_good(
    kafka_settings, redis_server, tmp_path, capsys
):
    settings = {**kafka_settings, "redis_url": redis_server.url}
    path, config = audit.write_config(tmp_path, **settings)
    client = redis.Redis.from_url(redis_server.url)

    def held():
        cached = [client.hgetall(key) for key in client.scan_iter()]
        files = [file.read_bytes() for file in tmp_path.glob("remand.db*")]
        return [
            {name for name in ("ann", "bob") if f"chat-{name}" in str(place)}
            for place in (cached, files)
        ]

    audit.publish(config, *records_of("ann"), *records_of("bob"))
    replay(config, "first")
    assert held() == [{"ann", "bob"}] * 2
    bigquery = {"bigquery": {"project": "demo", "dataset": "review"}}
    audit.write_config(tmp_path, **settings, audit=bigquery)
    assert main(["erase", "--metadata", "user.name=ann", "--config", path]) == 0
    said = capsys.readouterr().out
    assert "3 (3 of support-bot)" in said and "DELETE `demo.review.remand_audit`" in said
    assert f"{config.topics.outputs} (raw): until 20" in said
    assert f"{config.topics.verdicts} (masked): until 20" in said
    assert held() == [{"bob"}] * 2
    replay(config, "again")
    assert held() == [{"bob"}] * 2
    assert main(["erase", "--conversation", "chat-ann", "--config", path]) == 1


def test_with_redis_down_the_erasure_says_that_it_is_not_complete(tmp_path, capsys):
    path, config = audit.write_config(tmp_path, redis_url=f"redis://127.0.0.1:{free_port()}")
    audit.store_records(config, failed())
    assert main(["erase", "--event", "event-a", "--config", path]) == 2
    assert "not complete, so run it again" in capsys.readouterr().err


def test_a_label_and_its_event_outlive_retention_and_the_topic(kafka_settings, tmp_path, capsys):
    path, config = audit.write_config(tmp_path, **kafka_settings, audit={"refresh_s": 0.2})
    (origin,) = audit.publish_inputs(config, event("bare"))
    bare = passed("bare", age_s=90 * DAY_S, origin=origin)
    old = failed("old", age_s=90 * DAY_S)
    today = label(bare, "FAIL", timestamp=passed().timestamp)
    audit.store_records(config, bare, today, old, label(old, "PASS"), failed(age_s=90 * DAY_S))
    with closing(AuditStore(config)) as store, workers(config, "audit"):
        wait_until(lambda: store.latest("verdict-a") is None and store.latest("verdict-bare").event)
    audit.write_config(tmp_path, kafka={"bootstrap.servers": f"127.0.0.1:{free_port()}"})
    assert main(["export", "--labels", "people", "--config", path]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert {row["id"]: row["label"] for row in rows} == {"event-bare": "FAIL", "event-old": "PASS"}
