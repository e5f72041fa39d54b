"""Each alert fires on its trouble and stays quiet on a near miss, under promtool."""

import subprocess

import yaml

from tests.support.prometheus import ALERT_FILE, alert_rules, promtool

LAYA, REFEREE = (f'remand_stream_partitions{{worker="{name}"}}' for name in ("laya", "referee"))
LAG = 'remand_stream_lag_records{worker="laya"}'
OLDEST = 'remand_stream_oldest_waiting_seconds{worker="referee"}'
DEAD = 'remand_dead_letters_total{worker="laya",cause="invalid_json"}'
DELETED = 'remand_stream_deleted_unread_total{worker="laya"}'
REPLACED = 'remand_stream_topics_replaced_total{worker="laya"}'
CALLS = 'remand_judge_calls_total{{judge="j",result="{}"}}'.format
REFUSALS = 'remand_judge_budget_refusals_total{{cause="{}"}}'.format
DEFECTS = 'remand_monitor_defect_rate{{agent="a",span="{}"}}'.format
VERDICTS = 'remand_verdicts_total{{agent="a",verdict="{}"}}'.format
DOUBTS = 'remand_verdicts_total{agent="a",verdict="INCONCLUSIVE",reason="uncertain"}'
ADVICE = 'remand_advice{{agent="a",kind="{}"}}'.format
UNANSWERED = 'remand_corrections_unanswered_total{agent="a"}'
CORRECTED = 'remand_corrections_total{agent="a",status="corrected"}'
SPOOL = {"remand_edge_spool_limit_bytes": "100x90"}
DROP = {DEFECTS("window"): "0.4x90", DEFECTS("usual"): "0.1x90", VERDICTS("FAIL"): "0+20x90"}


def level(series, firing, quiet):
    return [{series: f"{firing}x90"}], [{series: f"{quiet}x90"}]


# For each alert: the series under which it fires, and those under which it must not.
# There is a sample each minute, and the alert is looked at in minute 90.
SCENES = {
    "RemandProcessDown": (
        [{'up{job="remand"}': "0x90"}],
        [{'up{job="remand"}': "1x87 0x2"}, {'up{job="other"}': "0x90"}],
    ),
    "RemandTierMissing": (
        [{LAYA: "2x90"}, {LAYA: "0x90", REFEREE: "2x90"}],
        [{LAYA: "2x90", REFEREE: "2x90"}],
    ),
    "RemandFallingBehind": ([{LAG: "0+100x90"}], [{LAG: "99000-100x90"}, {LAG: "0+5x90"}]),
    "RemandRecordsWaiting": level(OLDEST, 1500, 900),
    "RemandDeadLetters": ([{DEAD: "1x85 2x4"}, {DEAD: "_x85 1x5"}], [{DEAD: "3x90"}]),
    "RemandRecordsDeletedUnread": (
        [{DELETED: "0x85 200x4"}, {DELETED: "_x85 200x5"}],
        [{DELETED: "0x90"}, {DELETED: "200x90"}],
    ),
    "RemandTopicReplaced": ([{REPLACED: "0x85 1x4"}], [{REPLACED: "1x90"}]),
    "RemandPolicyNotLoading": level("remand_policy_reload_ok", 0, 1),
    "RemandRuleCrashing": (
        [{'remand_rule_errors_total{rule="r"}': "0x85 1x4"}],
        [{'remand_rule_errors_total{rule="r"}': "0x10 1x79"}],
    ),
    "RemandAuditSinkDown": level('remand_audit_sink_up{sink="sql"}', 0, 1),
    "RemandEdgeSpoolFilling": (
        [{**SPOOL, "remand_edge_spool_bytes": "90x90"}],
        [{**SPOOL, "remand_edge_spool_bytes": "70x90"}],
    ),
    "RemandJudgeDown": level('remand_judge_breaker_open{judge="j"}', 1, 0),
    "RemandJudgeFailing": (
        [{CALLS("PASS"): "0+7x90", CALLS("judge_rejected"): "0+3x90"}],
        [
            {CALLS("PASS"): "0+9x90", CALLS("judge_timeout"): "0+1x90"},
            {CALLS("PASS"): "0+5x90", CALLS("judge_unsure"): "0+5x90"},
        ],
    ),
    "RemandJudgeRejecting": (
        [{CALLS("PASS"): "0+9x60 540x29", CALLS("judge_rejected"): "0x60 0+9x29"}],
        [{CALLS("PASS"): "0+7x90", CALLS("judge_rejected"): "0+3x90"}],
    ),
    "RemandOverBudget": ([{REFUSALS("spent"): "0+1x90"}], [{REFUSALS("spent"): "0x80 0+1x9"}]),
    "RemandBudgetUnreachable": (
        [{REFUSALS("redis_down"): "0+1x90"}],
        [{REFUSALS("redis_down"): "0x84 9x5", REFUSALS("spent"): "0+1x90"}],
    ),
    "RemandQualityDrop": (
        [DROP],
        [{**DROP, DEFECTS("usual"): "0.35x90"}, {**DROP, VERDICTS("FAIL"): "0+1x90"}],
    ),
    "RemandManyInconclusive": (
        [{VERDICTS("PASS"): "0+90x90", VERDICTS("INCONCLUSIVE"): "0+10x90"}],
        [
            {VERDICTS("PASS"): "0+99x90", VERDICTS("INCONCLUSIVE"): "0+1x90"},
            {VERDICTS("PASS"): "0+80x90", DOUBTS: "0+20x90"},
        ],
    ),
    "RemandNobodyAnswers": (
        [{UNANSWERED: "0+1x90"}],
        [{UNANSWERED: "0+1x90", CORRECTED: "0+9x90"}, {UNANSWERED: "0x60 1x29"}],
    ),
    "RemandLearnerStalled": level("remand_learner_overdue_seconds", 15_000, 3600),
    "RemandReviewerNeedsTuning": (
        [{ADVICE("low_recall"): "1x90"}],
        [{ADVICE("pass_rate_shift"): "1x90"}],
    ),
}


def rule_test(alert, series, fires):
    firing = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
    expected = [{"labels": "{}", "value": int(fires)}]
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": firing, "eval_time": "90m", "exp_samples": expected}],
    }


def test_each_alert_fires_when_it_should_and_only_then(tmp_path):
    assert set(SCENES) == {rule["alert"] for rule in alert_rules()}
    tests = [
        rule_test(alert, series, fires)
        for alert, (troubles, near_misses) in SCENES.items()
        for fires, scenes in [(True, troubles), (False, near_misses)]
        for series in scenes
    ]
    path = tmp_path / "tests.yaml"
    path.write_text(yaml.safe_dump({"rule_files": [str(ALERT_FILE)], "tests": tests}))
    for arguments in (["check", "rules", ALERT_FILE], ["test", "rules", path]):
        run = subprocess.run([promtool(), *arguments], capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
