import json

from remand.cli import main
from remand.schemas.event import Candidate
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.files import read_labelled
from remand.schemas.verdict import CandidateVerdict, JudgeCall
from tests.support import audit
from tests.support.audit import OUTPUT, event, failed, judged, label, passed


def exported(capsys, path, *options):
    assert main(["export", *options, "--config", path]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_labels_are_the_judges_or_peoples_and_never_our_own(database_url, tmp_path, capsys):
    path, config = audit.write_config(tmp_path, database_url=database_url)
    overturned, ours = judged("overturned", "FAIL"), failed("ours", age_s=7200)
    audit.store_records(
        config,
        judged("bad", "FAIL"),
        judged("good", "PASS"),
        overturned,
        label(overturned, "FAIL"),
        label(overturned, "PASS", revision=3),
        ours,
        label(ours, "FAIL"),
        failed("laya"),
        judged("local", "FAIL", judge_calls=[]),
        judged("overruled", "FAIL", judge_calls=[JudgeCall(judge="main", result="PASS")]),
    )

    def labels(*options):
        return {row["id"][6:]: row["label"] for row in exported(capsys, path, *options)}

    assert labels("--labels", "judge") == {"bad": "FAIL", "good": "PASS", "overturned": "FAIL"}
    assert labels("--labels", "people") == {"overturned": "PASS", "ours": "FAIL"}
    assert labels("--since", "1h") == {"bad": "FAIL", "good": "PASS", "overturned": "PASS"}

    file = tmp_path / "labels.jsonl"
    exported(capsys, path, "-o", str(file))
    rows = {row.event.id: row for row in read_labelled(file, EventReader())}
    assert rows["event-bad"].event == event("bad") and len(rows["event-bad"].spans) == 1
    assert not rows["event-overturned"].spans
    assert len({row.group for row in rows.values()}) == 1

    assert main(["export", "--agent", "nobody", "-o", str(file), "--config", path]) == 1
    assert len(file.read_text().splitlines()) == 4


def test_a_judges_plain_pass_is_fetched_from_the_topic_and_redacted(
    kafka_settings, tmp_path, capsys
):
    path, config = audit.write_config(tmp_path, **kafka_settings, policy={"redact": True})
    events = [event(n, output=f"Card 4111 1111 1111 1111, order {n}") for n in range(3)]
    places = audit.publish_inputs(config, events[0], b"{", events[1], event("replaced", "Other."))
    verdicts = [judged(n, "PASS", event=events[n], origin=places[(0, 2, 3)[n]]) for n in range(3)]
    for verdict in verdicts:
        verdict.event = None
    audit.store_records(config, *verdicts)
    assert main(["export", "--config", path]) == 0
    out, err = capsys.readouterr()
    assert [json.loads(line)["id"] for line in out.splitlines()] == ["event-0", "event-1"]
    assert "4111 1111" not in out and "left out 1" in err


def test_pairs_come_from_corrections_and_candidates_unless_a_person_disagrees(
    database_url, tmp_path, capsys
):
    path, config = audit.write_config(tmp_path, database_url=database_url)
    candidates = event("r", None, candidates=[Candidate(output="wrong"), Candidate(output="right")])
    outcomes = [CandidateVerdict(verdict=outcome, reason="r") for outcome in ("FAIL", "PASS")]
    records = [judged("r", "PASS", event=candidates, candidates=outcomes, winner=1)]
    for name in ("kept", "overturned"):
        chain = {"root_id": f"event-{name}", "attempt": 1}
        records += [failed(name), passed(f"{name}-1", event=event(output="30 days."), **chain)]
    audit.store_records(config, *records, label(records[-2], "PASS"))
    pairs = {(p["prompt"], p["chosen"], p["rejected"]) for p in exported(capsys, path, "--pairs")}
    assert pairs == {
        ("Can I return it?", "right", "wrong"),
        ("Can I return it?", "30 days.", OUTPUT),
    }
    assert len(exported(capsys, path, "--pairs")) == 2
