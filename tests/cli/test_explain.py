import json
import re

from remand.cli import main
from remand.schemas.verdict import Cost, JudgeCall
from tests.support import audit, traffic
from tests.support.audit import correction, event, failed, label, letter, passed


def test_any_id_tells_the_whole_story(database_url, tmp_path, capsys):
    path, config = audit.write_config(tmp_path, database_url=database_url)
    verdict = failed(
        trace_id="trace-1",
        triggered_rules=["biz_001"],
        models=["nli@abc"],
        judge_calls=[JudgeCall(judge="main", result="judge_timeout", latency_ms=30000)],
        cost=Cost(1, 900, 40, 0.0012),
    )
    audit.store_records(
        config,
        verdict,
        failed(revision=2, tier="human", reason="human_ruling"),
        label(verdict, "FAIL", reviewer="on-call", note="Agreed."),
        correction(verdict),
        passed("retry", root_id="event-a", attempt=1),
        passed("stranger", root_id="event-a", attempt=1, agent="another-bot"),
    )
    for id in ("verdict-a", "event-a", "trace-1", "event-retry"):
        assert main(["explain", id, "--config", path]) == 0
        story = capsys.readouterr().out
        for fact in (
            "FAIL (human_ruling)",
            "risk 0.93",
            "biz_001",
            '/output 12-19 "90 days"',
            'policy 22-52 "Returns are taken for 30 days."',
            "main: judge_timeout in 30000 ms",
            "$0.00120",
            "default, version v1",
            "nli@abc",
            "FAIL from on-call: Agreed.",
            "requested, attempt 1",
            "event event-retry, attempt 1",
        ):
            assert fact in story
        assert "stranger" not in story


def test_reviewed_text_cannot_steer_the_terminal_and_json_keeps_it_whole(tmp_path, capsys):
    path, config = audit.write_config(tmp_path)
    output = "\x1b[2J运费\nPASS (forged)\u202e"
    audit.store_records(config, failed(event=event(output=output)))
    main(["explain", "event-a", "--config", path])
    assert r"\x1b[2J运费\nPASS (forged)\u202e" in capsys.readouterr().out
    main(["explain", "event-a", "--json", "--config", path])
    (case,) = json.loads(capsys.readouterr().out)["cases"]
    assert case["revisions"][0]["event"]["output"] == output


def test_a_dead_letter_is_found_by_its_events_id_and_an_unknown_id_is_not(tmp_path, capsys):
    path, config = audit.write_config(tmp_path)
    audit.store_records(config, letter(record=b'{"id": "e-9"}', cause="nothing_to_review"))
    assert main(["explain", "e-9", "--config", path]) == 0
    assert "DEAD LETTER (nothing_to_review)" in capsys.readouterr().out
    assert main(["explain", "e-10", "--config", path]) == 1
    assert "remand.db has the id e-10" in capsys.readouterr().err


def test_a_conversations_id_gives_its_turns_in_order(tmp_path, capsys):
    path, config = audit.write_config(tmp_path)
    audit.store_records(config, *reversed(traffic.conversation()), *traffic.conversation("other"))
    assert main(["explain", "chat-52", "--config", path]) == 0
    events = re.findall(r"event event-([\w-]+)", capsys.readouterr().out)
    assert events == ["chat-52-1", "chat-52-2", "chat-52-retry", "chat-52-3"]
