import msgspec
import pytest

from remand.cli import main
from remand.operations.redrive import REDRIVE_HEADER
from remand.rules.redaction import redact_letter
from remand.schemas.verdict import Origin
from remand.streams.scan import scan
from remand.streams.send import NotDelivered, Sender
from tests.support import audit
from tests.support.audit import event, letter


@pytest.fixture
def setup(kafka_settings, tmp_path):
    return audit.write_config(tmp_path, **kafka_settings)


def resent(config):
    records = scan(config, config.topics.outputs)
    return sorted(record.value for record in records if REDRIVE_HEADER in dict(record.headers))


def test_a_letter_is_sent_once_however_the_runs_are_filtered(
    kafka_settings, database_url, tmp_path, capsys
):
    path, config = audit.write_config(tmp_path, **kafka_settings, database_url=database_url)
    first, second = audit.publish_inputs(config, b"first", b"second")
    audit.publish(config, letter(first, b"first"), letter(second, b"second", cause="too_large"))
    assert main(["redrive", "--dry-run", "--config", path]) == 0
    assert "Would send 2 of 2" in capsys.readouterr().out and resent(config) == []
    main(["redrive", "--cause", "too_large", "--config", path])
    assert resent(config) == [b"second"]
    for _ in range(2):
        main(["redrive", "--config", path])
        assert resent(config) == [b"first", b"second"]
    assert "Left 2: already sent" in capsys.readouterr().out


def test_a_cut_letter_is_fetched_whole_or_named_as_gone(setup, capsys):
    path, config = setup
    whole, other = audit.publish_inputs(config, b"the whole record", b"some other bytes")
    beyond = msgspec.structs.replace(whole, offset=99)
    cut = {"record": b"the wh", "record_bytes": 16, "truncated": True}
    audit.publish(config, *(letter(place, **cut) for place in (whole, other, beyond)))
    assert main(["redrive", "--config", path]) == 1
    assert resent(config) == [b"the whole record"]
    assert capsys.readouterr().err.count("no longer on its topic") == 2


def test_a_masked_letter_is_sent_as_its_original_and_never_as_asterisks(setup):
    path, config = setup
    record = b"card 4111 1111 1111 1111"
    (place,) = audit.publish_inputs(config, record)
    beyond = msgspec.structs.replace(place, offset=99)
    letters = [redact_letter(letter(each, record), personal=False) for each in (place, beyond)]
    audit.publish(config, *letters)
    assert main(["redrive", "--config", path]) == 1
    assert resent(config) == [record]


def test_an_escalation_enters_as_its_event_and_a_verdict_is_never_sent_twice(setup):
    path, config = setup
    escalations, verdicts = (
        Origin(topic=topic, partition=0, offset=0)
        for topic in (config.topics.escalations, config.topics.verdicts)
    )
    escalation = msgspec.json.encode({"schema_version": 9, "event": event()})
    audit.publish(
        config, letter(escalations, escalation, worker="referee"), letter(verdicts, worker="cache")
    )
    assert main(["redrive", "--config", path]) == 0
    assert resent(config) == [msgspec.json.encode(event())]
    assert not list(scan(config, config.topics.verdicts))


def test_a_record_that_failed_again_waits_for_the_flag(setup):
    path, config = setup
    (place,) = audit.publish_inputs(config, b"{")
    audit.publish(config, letter(place, headers=[(REDRIVE_HEADER, b"earlier")]))
    main(["redrive", "--config", path])
    assert resent(config) == []
    main(["redrive", "--again", "--config", path])
    assert resent(config) == [b"{"]


def test_a_letter_that_kafka_did_not_take_is_sent_by_the_next_run(setup, monkeypatch):
    path, config = setup
    audit.publish(config, letter(*audit.publish_inputs(config, b"{")))

    def refuse(*_):
        raise NotDelivered("the broker went away")

    with monkeypatch.context() as patch:
        patch.setattr(Sender, "send", refuse)
        assert main(["redrive", "--config", path]) == 2
    main(["redrive", "--config", path])
    assert resent(config) == [b"{"]
