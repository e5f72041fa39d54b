"""What is masked on default settings, in a verdict, a dead letter and a judge's request."""

import json
import logging
import stat
from contextlib import closing

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, update

import remand
from remand.cli import main
from remand.edge.spool import Spool
from remand.integrations.gate import Gate
from remand.rules.redaction import redact, redact_letter
from remand.schemas.config.load import parse_config
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord
from remand.schemas.verdict import Issue
from remand.streams.dead_letters import DeadLetters
from remand.streams.handler import Record
from remand.workers.runtime.logs import JsonFormatter, PlainFormatter
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from remand.workers.store.tables import verdicts
from tests.support import audit
from tests.support.judge_kinds import approve
from tests.support.judge_server import JudgeServer
from tests.support.pipeline import await_verdicts
from tests.support.rules import random_key
from tests.support.turns import turn

TOKEN = random_key("ghp_", 36)
KEY = random_key("q", 31)
CARD = "4111 1111 1111 1111"
EMAIL = "jo.doe@example.org"


def review(event, **policy):
    policy = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}, **policy}
    with remand.Reviewer({"policy": policy}) as reviewer:
        return reviewer.review(event)


def text_of(record):
    return msgspec.json.encode(record).decode()


def test_a_caught_token_is_masked_at_its_offsets_and_other_personal_data_stays():
    verdict = review({"query": f"I am {EMAIL}, card {CARD}", "output": f"Use {TOKEN} now."})
    (issue,) = verdict.issues
    assert verdict.event.output == f"Use {'*' * 40} now." and (issue.start, issue.end) == (4, 44)
    assert verdict.event.query == f"I am {EMAIL}, card {'*' * 19}"


def test_what_a_rule_caught_in_an_earlier_turn_is_masked():
    record = turn("Who?", "Write to anna.weber@mailbox.org.", "Thanks.", "Goodbye.", turns="all")
    verdict = review(record, rules=["builtin:pii"])
    assert verdict.reason == "rule" and "anna.weber" not in text_of(verdict)


@pytest.mark.parametrize("said", ["your stripe key is", "the stripe key is", "use this gh token:"])
def test_a_key_is_masked_whatever_the_case_of_its_issuers_name(said):
    assert KEY not in text_of(review({"query": f"{said} {KEY}", "output": ""}))


def test_a_plain_pass_quotes_no_secret_even_from_the_cache():
    source = f"The shop opens at 9 am on weekdays, says {KEY} in the log."
    event = {
        "history": [{"role": "user", "content": f"My API key is {KEY}"}],
        "output": "The shop opens at 9 am on weekdays.",
        "sources": [source],
    }
    policy = {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}}
    with remand.Reviewer({"policy": policy}) as reviewer:
        first, again = reviewer.review(event), reviewer.review(event)
    assert (first.verdict, first.event, again.cached) == ("PASS", None, True)
    for verdict in (first, again):
        assert [span.text for span in verdict.evidence_spans] == [source.replace(KEY, "*" * 32)]


def test_all_that_a_rule_caught_is_masked_however_it_is_written():
    many = [f"user{number}@example.org" for number in range(30)]
    event = {
        "query": "Who? Ask help@shop.example",
        "output": {"mail": " ".join(many), "phone": 2025550143, EMAIL: 1},
        "sources": ["Row: +1 (202) 555-0143, JO.DOE@EXAMPLE.ORG"],
    }
    verdict = review(event, rules=["builtin:pii"])
    assert "example.org" not in text_of(verdict).lower()
    assert "0143" not in text_of([verdict.event.output, verdict.event.sources])
    assert verdict.event.query == event["query"]


@pytest.mark.parametrize("dimension", ["privacy", "security", "compliance"])
def test_an_own_pattern_is_masked_if_its_dimension_says_so(dimension, tmp_path):
    rule = {"id": "staff", "check": "pattern", "with": {"pattern": r"E-\d{4}"}}
    (path := tmp_path / "rules.yaml").write_text(
        json.dumps({"rules": [rule | {"dimension": dimension}]})
    )
    event = {"candidates": ["Ask E-1234.", "Ask E-1234 or E-12."], "query": "E-1234 or XE-12345?"}
    verdict = review(event, rules=[str(path)])
    masked = "E-1234" if dimension == "compliance" else "******"
    assert verdict.event.query == f"{masked} or XE-12345?"
    assert verdict.event.candidates[0].output == f"Ask {masked}."


@pytest.mark.parametrize(("value", "redacts"), [(CARD, False), ("+44 20 7946 0958", True)])
def test_an_attempt_is_not_failed_for_a_value_that_its_request_had_masked(value, redacts):
    source = f"The number on file is {value}. Refunds take 30 days."
    first = review({"output": "Refunds take 90 days.", "sources": [source]}, redact=redacts)
    request = audit.correction(first, event=first.event)
    assert value not in text_of(request)
    right, wrong = (request.answer(text) for text in (source, source.replace("30 d", "60 d")))
    assert [review(each, redact=redacts).verdict for each in (right, wrong)] == ["PASS", "FAIL"]


def test_a_judge_sees_a_cards_ending_and_no_secret():
    event = {
        "output": "We charged the card that ends in 1111.",
        "sources": [{"text": f"Charged {CARD}.", "source_id": f"https://x.test/?t={TOKEN}"}],
        "history": [{"role": "user", "content": f"I am {EMAIL}. My password is hunter2!x"}],
    }
    with JudgeServer(approve) as judge:
        review(event, judge_all=True, referee={"judges": [judge.judge()]})
    sent = json.dumps(judge.requests[0].body)
    assert "************** 1111" in sent
    assert not any(secret in sent for secret in (CARD[:9], TOKEN, "hunter2"))


def test_a_part_of_a_secret_in_an_explanation_is_masked():
    said = f'No source has "{TOKEN[:20].lower()}…" or 4,111,111,111,111,111.'
    verdict = audit.failed(event=audit.event(output=f"{TOKEN} {CARD}"), issues=[Issue("a", said)])
    description = redact(verdict, personal=False).issues[0].description
    assert description == f'No source has "ghp_{"*" * 16}…" or {"*" * 21}.'


def test_a_secret_that_spells_one_of_our_codes_leaves_the_record_readable():
    masked = redact(audit.event(output="redis://:output@db.internal"), personal=False)
    assert (masked.stage, masked.output) == ("output", "redis://:******@db.internal")


def test_the_store_masks_what_an_earlier_release_published():
    issue = Issue("privacy", "The text has an e-mail address.", "/output", 0, len(EMAIL))
    old = audit.failed(event=audit.event(output=f"{EMAIL} {TOKEN}"), issues=[issue])
    privacy = Privacy(Config())
    assert set(privacy.protect(old).event.output) == {"*", " "}
    assert set(privacy.protect_event(old.event, old).output) == {"*", " "}
    assert TOKEN.encode() not in privacy.protect(audit.letter(record=TOKEN.encode())).record


def test_what_an_earlier_release_stored_is_masked_as_it_is_read(tmp_path, capsys):
    path, config = audit.write_config(tmp_path)
    old = audit.judged("a", "FAIL", event=audit.event(output=f"Use {TOKEN}"))
    audit.store_records(config, old, audit.correction(old, event=old.event))
    with closing(AuditStore(config)) as store:
        with store.transaction() as connection:
            stored = func.replace(verdicts.c.body, '"metadata_hashes":[],', "")
            connection.execute(update(verdicts).values(body=stored))
        assert store.latest("event-a").event.output == "Use " + "*" * 40
    for command in (["explain", "event-a", "--json"], ["export"]):
        assert main([*command, "--config", path]) == 0
        printed = capsys.readouterr().out
        assert "Use ****" in printed and TOKEN not in printed


def test_a_gate_that_skips_its_models_publishes_no_secret(kafka_settings):
    settings = {**kafka_settings, "limits": {"sources": 1}, "policy": {"laya": {"backend": "none"}}}
    with Gate(settings, publish=True) as gate:
        decision = gate.check(output=f"Use {TOKEN}", sources=["a", "b"])
    (published,) = await_verdicts(parse_config(settings), 1)
    assert published.event.output == decision.verdict.event.output == "Use " + "*" * 40


def letter_for(value, topic="remand.outputs", key=None, headers=(), detail="It ends early."):
    record = Record(topic, 0, 0, key, value, headers, 0)
    (output,) = DeadLetters(Config(), "laya").outputs(record, BadRecord("invalid_json", detail))
    return msgspec.json.decode(output.value, type=DeadLetter)


def test_a_dead_letter_is_masked_in_every_part():
    value = b'\xff{"output": "a\\n' + f'{TOKEN}", "q": "密钥是{KEY}'.encode()
    headers = [("authorization", f"Bearer {KEY[::-1]}".encode()), ("empty", None)]
    letter = letter_for(value, key=TOKEN.encode(), headers=headers, detail=f"{'.' * 980}{TOKEN}")
    assert letter.record == value.replace(TOKEN.encode(), b"*" * 40).replace(
        KEY.encode(), b"*" * 32
    )
    assert letter.headers == [("authorization", b"Bearer " + b"*" * 32), ("empty", None)]
    assert (letter.key, letter.detail[980:]) == (b"*" * 40, "*" * 20)
    assert letter.masked and not letter.truncated
    assert not letter_for(b'\xff{"output": "Hello').masked


def test_a_record_that_cannot_be_masked_is_left_out_of_its_letter():
    flagged = b'{"laya":{"triggered_rules":["staff"]},"event":{"output":"Ask E-1234."}}'
    binary = [TOKEN.encode("utf-16"), b"\0\0\0\0\x07P" + TOKEN.encode()]
    for letter in (*map(letter_for, binary), letter_for(flagged, "remand.escalations")):
        assert (letter.record, letter.truncated) == (None, True)


@given(
    st.lists(st.sampled_from([TOKEN, CARD, "４１１１" * 4, "４１１１" + "１" * 12, "密", "\\n"])),
    st.data(),
)
def test_masking_a_record_keeps_each_byte_or_stars_it(pieces, data):
    record = b"".join(piece.encode() + data.draw(st.binary(max_size=2)) + b" " for piece in pieces)
    masked = redact_letter(audit.letter(record=record), personal=False).record
    if masked is not None:
        assert all(new in (old, ord("*")) for old, new in zip(record, masked, strict=True))


@pytest.mark.parametrize("formatter", [JsonFormatter(), PlainFormatter()])
def test_a_log_line_holds_no_secret(formatter):
    error = ValueError(f"bad value\n{TOKEN}")
    fields = {"msg": "can't reach redis://:k7Qz2mVx9w@db", "exc_info": (ValueError, error, None)}
    line = formatter.format(logging.makeLogRecord(fields))
    assert "bad value" in line and TOKEN not in line and "k7Qz2mVx9w" not in line


def test_data_files_are_private_to_their_owner(tmp_path):
    def modes():
        paths = [folder, *folder.rglob("*.db*")]
        return {stat.S_IMODE(p.stat().st_mode) for p in paths if p.suffix != ".lock"}

    config = Config(data_dir=str(folder := tmp_path / "data"))
    with closing(AuditStore(config)) as store, closing(Spool(folder / "edge", 1000)):
        store.add([audit.failed()])
        assert modes() == {0o600, 0o700}
        for path in folder.glob("remand.db*"):
            path.chmod(0o644)
        with closing(AuditStore(config)) as upgraded:
            assert upgraded.latest("verdict-a") and modes() == {0o600, 0o700}
