"""The loop's logic against a model of Kafka: any order of results, commits and crashes."""

import math
from collections import Counter
from unittest import mock

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord
from remand.schemas.verdict import Origin
from remand.streams import progress, results
from remand.streams.dead_letters import DeadLetters
from remand.streams.handler import ORIGIN_HEADER, Record
from remand.streams.metrics import StreamMetrics
from remand.streams.work import Work
from tests.support.stream_model import CONFIG, KEYS, TOPICS, Killed, Model

LARGE = [b"slow: a, large", b"slow: b, large"]
KILLERS = [b"kills", b"slow, kills", b"slow, kills, large"]

keys = st.sampled_from(KEYS)
kinds = st.sampled_from([b"quick", b"quick", b"slow", b"slow", b"bad", b"flaky", *LARGE])
endings = st.sampled_from(["commits", "aborts", "commits unheard", "dies"])
sizes = st.sampled_from([1, 150, math.inf])
steps = st.one_of(
    st.tuples(st.just("read"), keys, st.integers(1, 12)),
    st.tuples(st.just("read"), keys, st.integers(1, 12)),
    st.tuples(
        st.just("resolve"), st.integers(0, 9), st.sampled_from(["ok", "down", "crash", "cancel"])
    ),
    st.tuples(st.just("commit"), endings, sizes),
    st.tuples(st.just("commit"), st.just("commits"), sizes),
    st.tuples(st.sampled_from(["reassign", "hand_over"]), keys),
)
records = st.lists(
    st.tuples(keys, kinds, st.sampled_from([0, 0, 0, 1, 20])), min_size=15, max_size=50
)
killers = st.lists(st.tuples(st.integers(0, 50), keys, st.sampled_from(KILLERS)), max_size=2)


@settings(max_examples=150)
@given(records, killers, st.lists(steps, min_size=15, max_size=60), st.booleans(), st.booleans())
def test_every_record_has_exactly_one_outcome(records, killers, plan, notes, staged):
    for place, key, value in killers if notes else ():
        records.insert(place, (key, value, 0))
    with mock.patch.object(progress, "MAX_SPAN", 8), mock.patch.object(results, "SLICE_BYTES", 1):
        play(records, plan, notes, staged)


def play(records, plan, notes, staged):
    model = Model(notes=notes, staged=staged)
    for record in records:
        model.append(*record)
    for key in KEYS:
        model.reassign(key)
    for name, *arguments in plan:
        try:
            if name != "resolve":
                getattr(model, name)(*arguments)
            elif model.handler.open:
                model.handler.resolve(*arguments)
        except Killed:
            model.restart()
        waiters = [w for p in model.work.partitions.values() for w in p.waiters.values()]
        assert sum(not waiter.size_class for waiter in waiters) <= 4
        assert sum(len(waiter.record.value or b"") for waiter in waiters) < 3 * 33_100
        assert all(int(m.split(":")[2]) <= 8 for _, m in model.commits.values() if m)
    model.run_out(20 * len(records))
    assert Counter(model.outcomes) == Counter(model.inputs)
    assert not model.work.full
    assert all(not m or m.split(":")[2] == "0" for _, m in model.commits.values())


@settings(max_examples=40)
@given(
    st.integers(1, 300),
    st.lists(st.tuples(st.integers(0, 600), st.sampled_from(KILLERS)), min_size=1, max_size=2),
    st.randoms(use_true_random=True),
)
def test_only_records_that_kill_are_blamed_each_after_at_most_five_deaths(count, killers, draw):
    values = draw.choices([b"quick", b"quick", b"slow", b"flaky"], k=count)
    for place, value in killers:
        values.insert(place, value)
    model, guilty = Model(50, notes=True, staged=draw.random() < 0.5), []
    for value in values:
        model.append(draw.choice(KEYS), value)
        guilty += model.inputs[-1:] * (value in KILLERS)
    model.restart()
    model.run_out(3000, count=40)
    assert Counter(model.outcomes) == Counter(model.inputs)
    blamed = [(letter.cause, msgspec.json.encode(letter.origin)) for letter in model.letters]
    assert sorted(blamed) == sorted(("killed_worker", origin) for origin in guilty)
    assert model.starts - 2 <= 5 * len(guilty)


@pytest.mark.parametrize("ending", ["commits unheard", "hands over"])
def test_a_worker_that_lives_blames_no_record_however_often_it_loses_its_work(ending):
    model = Model(notes=True)
    model.append(KEYS[0], b"slow")
    for _ in range(2):
        model.restart()
        model.read(KEYS[0], 1)
        model.commit()
    for _ in range(10):
        if ending == "hands over":
            model.hand_over(KEYS[0])
            model.restart()
        else:
            model.commit(ending)
        for _ in range(2):
            model.read(KEYS[0], 1)
            model.commit()
        assert model.handler.working()
    model.run_out(10)
    assert model.outcomes == model.inputs and not model.letters


def test_a_trial_stops_the_other_loop_of_its_process():
    model, other = Model(notes=True), Model()
    model.append(KEYS[0], b"slow")
    for _ in range(2):
        model.restart()
        model.read(KEYS[0], 1)
        model.commit()
    other.handler = model.handler
    other.work = Work(CONFIG, "other", model.handler, StreamMetrics("o", None), None)
    other.append(KEYS[1], b"quick")
    for key in KEYS:
        other.reassign(key)
    other.read(KEYS[1], 1)
    assert other.work.held_back and not other.work.has_finished
    model.run_out(10)
    model.run_out(1)
    other.run_out(1)
    assert model.outcomes == model.inputs and other.outcomes == other.inputs


def test_small_records_pass_a_flood_of_large_ones_and_their_senders_take_turns():
    model = Model()
    for value in [LARGE[0]] * 50 + [LARGE[1], b"quick"]:
        model.append(KEYS[0], value)
    model.read(KEYS[0], 52)
    model.commit()
    assert model.outcomes == model.inputs[-1:]
    held = [waiter.record.value for waiter in model.work.partitions[KEYS[0]].waiters.values()]
    assert held[0] and held[1:] == [None] * 50
    del model.logs[KEYS[0]][7]
    model.run_out(200)
    assert model.outcomes[1:4] == [model.inputs[n] for n in (0, 1, 50)]
    assert Counter(model.outcomes) == Counter(model.inputs)
    assert [(letter.cause, letter.origin.offset) for letter in model.letters] == [
        ("deleted_unread", 7)
    ]


def test_small_records_pass_each_stage_together_and_a_fault_stops_only_its_own():
    model, seen = Model(100), []

    def first(record):
        seen.append(("first", record.offset))
        if record.offset == 1:
            raise BadRecord("bad", "bad")
        return record

    def second(record):
        seen.append(("second", record.offset))
        return model.handler.handle(record)

    model.handler.stages = first, second
    for value in (b"quick", b"quick", b"quick", b"quick, large", b"quick"):
        model.append(KEYS[0], value)
    model.run_out(2, count=5)
    assert seen == [
        *(("first", 0), ("first", 1), ("first", 2), ("second", 0), ("second", 2)),
        *(("first", 4), ("second", 4)),
    ]
    assert model.outcomes == model.inputs
    assert [letter.origin.offset for letter in model.letters] == [1]


def test_a_batch_commits_past_its_finished_records_and_holds_its_open_ones():
    model = Model(100, staged=True)
    for value in (b"quick", b"slow", b"bad", b"flaky", b"quick", b"slow"):
        model.append(KEYS[0], value)
    model.read(KEYS[0], 6)
    assert model.work.results.records == 3
    model.commit()
    committed = progress.Progress(*model.commits[KEYS[0]])
    assert [offset for offset in range(6) if committed.is_finished(offset)] == [0, 2, 4]
    model.restart()
    model.run_out(10)
    assert Counter(model.outcomes) == Counter(model.inputs)


def test_futures_that_finish_as_one_are_never_split_between_transactions():
    model = Model(10)
    for _ in range(6):
        model.append(KEYS[0], b"slow")
    model.read(KEYS[0], 6)
    for number, (future, verdict, _) in enumerate(model.handler.open):
        future.set_result(() if number % 3 else verdict)
    with mock.patch.object(results, "SLICE_BYTES", 1):
        for end in (3, 6):
            model.commit(max_bytes=1)
            assert model.commits[KEYS[0]] == (end, "")


def test_large_records_fill_a_worker_before_their_count_does():
    model = Model(max_in_flight=100)
    for _ in range(10):
        model.append(KEYS[0], b"slow".ljust(1500))
    model.read(KEYS[0], 10)
    assert model.work.full and len(model.handler.open) == 3


def test_results_that_cannot_be_committed_push_back():
    model = Model()
    for _ in range(100):
        model.append(KEYS[0], b"quick".ljust(300))
    model.read(KEYS[0], 100)
    model.commit("aborts")
    model.read(KEYS[0], 100)
    assert model.work.full and len(model.work.uncommitted()[0]) == 3


def letter_for(record, error):
    [output] = DeadLetters(CONFIG, "referee").outputs(record, error)
    assert output.size <= CONFIG.stream.output_bytes
    return msgspec.json.decode(output.value, type=DeadLetter)


@given(st.integers(0, 70_000), st.integers(0, 70_000), st.integers(0, 3000), st.characters())
def test_a_dead_letter_always_fits(value_bytes, key_bytes, header_count, character):
    headers = [("\x01" * 30, b"x")] * header_count
    record = Record(TOPICS.outputs, 0, 7, b"k" * key_bytes, b"\xff" * value_bytes, headers, 1)
    letter = letter_for(record, ValueError(character * 100_000))
    assert letter.truncated == (letter.record != record.value)


@pytest.mark.parametrize(
    ("value", "headers", "origin"),
    [
        (b'{"origin": {"device": "b", "sequence": 4}}', (), Origin(device="b", sequence=4)),
        (b"\xff", [(ORIGIN_HEADER, b'{"offset": 2}')], Origin(offset=2)),
        (
            b"[" * 9999,
            [(ORIGIN_HEADER, b"\xff")],
            Origin(topic=TOPICS.escalations, partition=0, offset=7),
        ),
    ],
    ids=["in the escalation", "in a header", "unreadable"],
)
def test_a_dead_escalation_keeps_the_first_origin(value, headers, origin):
    letter = letter_for(Record(*KEYS[1], 7, None, value, headers, 1), BadRecord("bad", "bad"))
    assert (letter.origin, letter.position.offset) == (origin, 7)


def test_a_dead_letter_never_begets_another():
    record = Record(TOPICS.dead_letters, 0, 0, None, b"?", (), 1)
    assert not DeadLetters(CONFIG, "audit").outputs(record, BadRecord("bad", "bad"))


def test_only_results_of_a_long_wait_linger_and_only_while_more_are_coming():
    clock = mock.Mock(return_value=0.0)

    def run(*values):
        partition = model.work.partitions[KEYS[0]]
        for value in values:
            model.append(KEYS[0], value)
            partition.queue.append(model.logs[KEYS[0]][-1])
        model.work.begin(math.inf)

    def finish_one():
        model.handler.resolve(0, "result")
        model.work.collect()

    model = Model(clock=clock)
    run(b"slow", b"slow", b"slow")
    assert not model.work.may_linger(0)
    clock.return_value = 60.0
    finish_one()
    assert model.work.may_linger(60.4) and not model.work.may_linger(60.5)
    run(b"quick")
    assert not model.work.may_linger(60)

    model.work.committed(model.work.uncommitted()[0])
    finish_one()
    assert model.work.may_linger(60)
    finish_one()
    assert not model.work.may_linger(60)
