"""The offline device, inside the test's process."""

import sqlite3
import time
from contextlib import closing, contextmanager

import msgspec
import pytest
from prometheus_client import CollectorRegistry

from remand.edge.device import Device
from remand.edge.textless import without_text
from remand.schemas.config.load import parse_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord, ConfigError
from remand.schemas.escalation import Escalation
from remand.schemas.event import Candidate, Event, Source
from remand.schemas.times import parse_time
from remand.schemas.verdict import Issue, Origin, Verdict
from remand.streams.scan import scan
from tests.support.loops import await_records
from tests.support.wait import free_port

MARK = "zebrafinch"
SOURCES = [Source(f"The {MARK} plan takes returns for 30 days.", "policy")]
GOOD = Event(id="good", output=f"The {MARK} plan takes returns for 30 days.", sources=SOURCES)
WRONG = Event(id="wrong", output=f"The {MARK} plan takes returns for 90 days.", sources=SOURCES)
CANDIDATES = Event(
    id="rivals",
    query=f"How long for {MARK}?",
    candidates=[Candidate(output=GOOD.output), Candidate(output=WRONG.output)],
    sources=SOURCES,
)
KEYED = Event(id="keyed", output={MARK: WRONG.output}, sources=SOURCES, metadata={"note": MARK})
KEEP = {"edge": {"device": "board-1", "keep_text_on_device": True}}


@pytest.fixture
def offline():
    return {"kafka": {"bootstrap.servers": f"127.0.0.1:{free_port()}"}}


@pytest.fixture
def device(tmp_path):
    @contextmanager
    def open_device(settings, **policy):
        policy = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}, **policy}
        policy.setdefault("referee", {"graphs": {"parser": "none"}})
        data = {"data_dir": str(tmp_path), "edge": {"device": "board-1"}, "policy": policy}
        config = parse_config({**data, **settings})
        with closing(Device(config, None, CollectorRegistry(), drain_s=0)) as opened:
            yield opened, config

    return open_device


def records(config, topic, kind, count):
    return [msgspec.json.decode(r.value, type=kind) for r in await_records(config, topic, count)]


async def test_an_event_leaves_a_verdict_or_an_escalation_and_never_both(device, kafka_settings):
    with device(kafka_settings) as (board, config):
        passed, escalated = await board.review(GOOD), await board.review(CANDIDATES)
        assert records(config, config.topics.verdicts, Verdict, 1) == [passed]
        (escalation,) = records(config, config.topics.escalations, Escalation, 1)
    assert (escalated.verdict, escalated.reason) == ("INCONCLUSIVE", "escalated")
    assert escalation.verdict_id == escalated.verdict_id
    assert escalation.origin == escalated.origin == Origin(device="board-1", sequence=2)
    assert len(list(scan(config, config.topics.verdicts))) == 1


async def test_a_spot_check_is_still_a_pass_to_the_caller(device, offline):
    with device(offline, sampling={"rate": 1, "max_rate": 1}) as (board, _):
        verdict = await board.review(GOOD)
        assert isinstance(await board.screen(GOOD), Escalation)
    assert (verdict.verdict, verdict.sampling.status) == ("PASS", "pending")


async def test_a_repeat_under_a_new_policy_gets_the_outcome_that_waits(device, offline):
    with device(offline) as (board, _):
        first = await board.review(GOOD)
    with device(offline, judge_all=True) as (board, _):
        assert await board.review(GOOD) == first


async def test_time_offline_is_not_taken_from_the_referees_deadline(
    device, offline, kafka_settings
):
    with device(offline) as (board, _):
        await board.review(CANDIDATES)
    link_returned_s = time.time()
    with device(kafka_settings) as (_, config):
        (escalation,) = records(config, config.topics.escalations, Escalation, 1)
    assert parse_time(escalation.laya.received_at) <= link_returned_s
    assert parse_time(escalation.escalated_at) > link_returned_s - 0.001


async def test_an_outcome_that_kafka_could_never_take_is_not_acknowledged(device, offline):
    large = Event(id="large", candidates=CANDIDATES.candidates, query="Why? " * 40_000)
    with device({**offline, "stream": {"record_bytes": 100_000}}) as (board, _):
        with pytest.raises(BadRecord, match=r"stream\.record_bytes"):
            await board.review(large)
        assert (await board.review(GOOD)).origin.sequence == 1


async def test_kept_text_is_neither_published_nor_spooled(device, kafka_settings, tmp_path):
    with device({**kafka_settings, **KEEP}, sampling={"rate": 1, "max_rate": 1}) as (board, config):
        answers = [await board.review(event) for event in (GOOD, WRONG, CANDIDATES, KEYED)]
        published = await_records(config, config.topics.verdicts, 4)
        assert all(MARK.encode() not in file.read_bytes() for file in tmp_path.glob("edge/*"))
    assert [answer.verdict for answer in answers] == ["PASS", "FAIL", "PASS", "FAIL"]
    assert MARK in answers[1].evidence_spans[0].text
    assert all(MARK.encode() not in record.value for record in published)
    verdicts = {v.event_id: v for v in records(config, config.topics.verdicts, Verdict, 4)}
    assert [verdicts[a.event_id].verdict for a in answers] == [a.verdict for a in answers]
    assert verdicts["rivals"].winner == 0
    assert not list(scan(config, config.topics.escalations))


@pytest.mark.parametrize("keep", [False, True])
async def test_a_backlog_obeys_todays_setting_and_a_damaged_entry_blocks_nothing(
    device, offline, kafka_settings, tmp_path, keep
):
    with device(offline) as (board, _):
        for event in (KEYED, WRONG, CANDIDATES):
            await board.review(event)
    with closing(sqlite3.connect(tmp_path / "edge" / "spool.db")) as database, database:
        database.execute("UPDATE entries SET value = substr(value, 2) WHERE sequence = 1")
    with device({**kafka_settings, **(KEEP if keep else {})}) as (_, config):
        (letter,) = records(config, config.topics.dead_letters, DeadLetter, 1)
        last = config.topics.verdicts if keep else config.topics.escalations
        published = await_records(config, last, 2 if keep else 1)
    assert (letter.cause, letter.origin.sequence) == ("unreadable_spool_entry", 1)
    for data in [letter.record or b"", *(record.value for record in published)]:
        assert (MARK.encode() in data) != keep


@pytest.mark.parametrize(
    "referee",
    [
        {"judges": [{"kind": "openai", "base_url": "http://127.0.0.1:9/v1", "model": "judge"}]},
        {"truth_source": {"url": "http://127.0.0.1:9"}},
        {"graphs": {"parser": "chat", "base_url": "http://127.0.0.1:9/v1", "model": "parser"}},
    ],
)
def test_keeping_text_refuses_a_policy_that_would_send_it(device, offline, referee):
    with (
        pytest.raises(ConfigError, match="keep_text_on_device"),
        device({**offline, **KEEP}, referee=referee),
    ):
        pass


def marked(info, name=""):
    """A value of this type, with the mark in every string that isn't a code or an id."""
    kinds = msgspec.inspect
    match info:
        case kinds.StructType():
            return {field.name: marked(field.type, field.name) for field in info.fields}
        case kinds.UnionType():
            return marked(info.types[0], name)
        case kinds.ListType():
            return [marked(info.item_type, name)]
        case kinds.DictType():
            return {MARK: marked(info.value_type)}
        case kinds.LiteralType():
            return info.values[0]
        case kinds.StrType() | kinds.AnyType():
            codes = "agent content_hash reason degraded model models dimension type status "
            codes += "timestamp topic device policy_name"
            plain = name in codes.split() or name.endswith(("_id", "_rules", "_version"))
            return "code" if plain else f"/output/{MARK}"
    return True if isinstance(info, kinds.BoolType) else 1


def test_no_field_of_a_verdict_carries_text_off_the_device():
    verdict = msgspec.convert(marked(msgspec.inspect.type_info(Verdict)), Verdict)
    assert MARK in repr(verdict)
    assert MARK not in repr(without_text(verdict))


def test_offsets_are_kept_only_where_the_path_still_names_their_text():
    verdict = msgspec.convert(marked(msgspec.inspect.type_info(Verdict)), Verdict)
    verdict.issues = [Issue("accuracy", "", path, 3, 9) for path in ("/output", "/output/key")]
    found = [(issue.path, issue.start) for issue in without_text(verdict).issues]
    assert found == [("/output", 3), ("/output", None)]
