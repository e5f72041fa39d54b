import time

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks import interval_coverage
from remand.schemas.times import DAY_S, format_time, week_of
from remand.schemas.verdict import Cost, Sampling
from remand.workers.audit.estimates.accuracy import estimate_accuracy
from remand.workers.audit.estimates.advice import advise_on_accuracy
from remand.workers.audit.estimates.arms import compare_arms
from remand.workers.audit.estimates.cells import Cell, LabelledCell, Traffic
from remand.workers.audit.estimates.intervals import Stratum, score_bound
from remand.workers.audit.estimates.misses import estimate_misses
from remand.workers.audit.estimates.report import build_report
from remand.workers.store.weekly_sample import read_sample
from tests.support.audit import failed, judged, label, passed


def cell(total, verdict, spot_check="none", probability=None, queue="", basis="judge"):
    probability = probability if probability is not None else 1.0 if spot_check == "none" else 0.1
    return Cell("bot", "default", verdict, basis, spot_check, probability, queue, total)


def labelled(of, fails, passes, in_sample=True):
    one = of._replace(total=1)
    return [LabelledCell(one, label, in_sample) for label in ["FAIL"] * fails + ["PASS"] * passes]


FAILS, UNSAMPLED = cell(500, "FAIL", basis="laya"), cell(9000, "PASS", "not_sampled")
CLEARED, MISSED = cell(950, "PASS", "checked"), cell(50, "FAIL", "checked")
WEEK = [FAILS, UNSAMPLED, CLEARED, MISSED]


@pytest.mark.parametrize("defects", [0, 1, 20, 200])
def test_one_stratum_gives_wilsons_interval(defects):
    stratum = [Stratum(size=1, share=defects / 200, weight=1 / 200)]
    bounds = [score_bound(stratum, upper=upper) for upper in (False, True)]
    assert bounds == pytest.approx(binomtest(defects, 200).proportion_ci(method="wilson"), abs=1e-6)


@pytest.mark.parametrize("name", ["small agent, adaptive rate", "burst, rate 1% to 50%"])
def test_intervals_cover_the_truth_and_are_no_wider_than_needed(name):
    coverage, width = interval_coverage.measure(interval_coverage.SCENARIOS[name], runs=800)
    assert coverage >= 0.93 and width <= 1.3


def test_spot_checks_speak_for_the_passes_that_were_not_drawn():
    misses = estimate_misses(Traffic(WEEK, []))
    assert misses.miss_rate.value == pytest.approx(0.05)
    assert misses.defect_rate.value == pytest.approx(1000 / 10500)
    assert (misses.checked_by, misses.failed_by) == ({"judge": 1000}, {"laya": 500})


def test_unjudged_cases_widen_the_interval_until_people_rule_on_them():
    sure = estimate_misses(Traffic(WEEK, []))
    unchecked = cell(100, "PASS", "unchecked")
    cells = [FAILS, UNSAMPLED, CLEARED._replace(total=850), MISSED, unchecked]
    unsure = estimate_misses(Traffic(cells, []))
    assert unsure.miss_rate.low == pytest.approx(sure.miss_rate.low)
    assert unsure.miss_rate.high > 0.15 and unsure.unjudged == 100
    settled = estimate_misses(Traffic(cells, labelled(unchecked, 0, 100)))
    assert settled.miss_rate == pytest.approx(sure.miss_rate)
    assert settled.checked_by == {"judge": 900, "people": 100}


def test_without_spot_checks_there_are_bounds_and_no_figure():
    cells = [cell(10, "FAIL"), cell(90, "PASS", "not_sampled", probability=0.0)]
    assert estimate_misses(Traffic(cells, [])).defect_rate == (None, 0.1, 1.0)


def test_one_label_among_many_unchecked_passes_gives_no_figure():
    unchecked = cell(1000, "PASS", "unchecked")
    misses = estimate_misses(Traffic([UNSAMPLED, unchecked], labelled(unchecked, 1, 0)))
    assert misses.miss_rate.value is None


def test_when_everything_is_judged_the_rate_is_exact():
    cells = [cell(10, "FAIL"), cell(5, "FAIL", "checked", 1.0), cell(85, "PASS", "checked", 1.0)]
    assert estimate_misses(Traffic(cells, [])).defect_rate == pytest.approx((0.15, 0.15, 0.15))


def test_the_queue_alone_gives_no_recall_and_hand_picked_labels_count_for_nothing():
    severe = cell(40, "FAIL", queue="severe")
    labels = labelled(severe, 40, 0, in_sample=False) + labelled(CLEARED, 30, 0, in_sample=False)
    accuracy = estimate_accuracy(Traffic([*WEEK, severe], labels))
    assert accuracy.recall.value is None and not advise_on_accuracy(accuracy)
    assert (accuracy.labels, accuracy.ignored) == (40, 30)


def test_recall_is_right_although_the_queue_shows_people_mostly_catches():
    """Half of the fails are severe, always right, and all labelled. The sample is 400 outputs.

    Of 18,000 passes 1,440 are defective. A tenth are spot-checked, by a judge that sees half.
    """
    random, results = np.random.default_rng(3), []
    severe, ordinary = cell(1000, "FAIL", queue="severe"), cell(1000, "FAIL")
    for _ in range(300):
        found, unseen, sound = random.binomial([720, 720, 16560], 0.1).tolist()
        missed, cleared = cell(found, "FAIL", "checked"), cell(unseen + sound, "PASS", "checked")
        unsampled = cell(18000 - found - unseen - sound, "PASS", "not_sampled")
        right = random.binomial(20, 0.6)
        drawn = random.multivariate_hypergeometric([found, unseen, sound], 360).tolist()
        labels = labelled(severe, 1000, 0, in_sample=False) + labelled(ordinary, right, 20 - right)
        labels += labelled(missed, drawn[0], 0) + labelled(cleared, drawn[1], drawn[2])
        traffic = Traffic([severe, ordinary, unsampled, missed, cleared], labels)
        results.append(estimate_accuracy(traffic))
    for name, truth in (("recall", (1600 + 72) / 3040), ("false_alarm_rate", 400 / 16960)):
        value, low, high = np.array([getattr(result, name) for result in results]).T
        assert value.mean() == pytest.approx(truth, rel=0.05)
        assert np.mean((low <= truth) & (truth <= high)) >= 0.92
    assert [advice.kind for advice in advise_on_accuracy(results[0])] == ["low_recall"]


def test_what_spot_checks_caught_counts_as_missed_among_the_passes_not_drawn():
    labels = labelled(FAILS, 20, 0) + labelled(MISSED, 10, 0) + labelled(CLEARED, 0, 190)
    assert estimate_accuracy(Traffic(WEEK, labels)).recall.value == pytest.approx(550 / 1000)


def test_many_overturned_fails_bring_advice_on_false_alarms():
    fails, passes = cell(400, "FAIL"), cell(600, "PASS")
    labels = labelled(fails, 20, 20) + labelled(passes, 0, 60)
    (advice,) = advise_on_accuracy(estimate_accuracy(Traffic([fails, passes], labels)))
    assert advice.kind == "false_alarms" and "25%" in advice.finding


def test_only_the_agent_whose_pass_rate_shifted_gets_advice(store):
    for agent, fails_today in (("steady", 12), ("slipping", 45)):
        for age_s, fails in ((3 * DAY_S, 10), (0, fails_today)):
            kinds = [failed] * fails + [passed] * (100 - fails)
            store.add(
                k(f"{agent}{age_s}-{n}", agent=agent, age_s=age_s) for n, k in enumerate(kinds)
            )
    agents = build_report(store, time.time()).agents
    assert agents["steady"].advice == []
    assert "from 90% to 55%" in agents["slipping"].advice[0].finding


def test_the_weekly_sample_mirrors_the_traffic_and_not_what_kept_its_text(store):
    """A tenth of the traffic fails, though half of the stored events are fails."""
    drawn = Sampling(0.1, status="checked")
    fails = [failed(f"f{n}", timestamp="2026-05-06") for n in range(500)]
    checks = [judged(f"p{n}", "PASS", sampling=drawn, timestamp="2026-05-06") for n in range(450)]
    store.add([*fails, *checks, passed("plain", timestamp="2026-05-06")])
    with store.transaction() as connection:
        members = read_sample(connection, week_of(1778025600), 200)
    assert len(members) == 200
    assert 8 <= sum(name.startswith("verdict-f") for name, _ in members) <= 35


def test_arms_are_compared_on_labels_over_the_hours_they_shared(store):
    now = time.time()
    records = [failed(f"before-{n}", age_s=2 * DAY_S) for n in range(50)]
    for n in range(400):
        for name, wrong in (("default", 30), ("strict", 4)):
            outcome = "FAIL" if n % 4 == 0 else "PASS"
            verdict = judged(f"{name}{n}", outcome, policy_name=name, cost=Cost(1, usd=0.002))
            verdict.timestamp = format_time(now - 20 * n)
            truth = "FAIL" if outcome == "FAIL" or n < wrong * 4 / 3 else "PASS"
            records += [verdict, label(verdict, truth, queue="sample")] if n < 200 else [verdict]
    store.add(records)
    with store.transaction() as connection:
        (comparison,) = compare_arms(connection, time.time() - 7 * DAY_S)
        assert compare_arms(connection, 0, ["other"]) == []
    assert comparison.baseline.outputs == comparison.candidate.outputs == 400
    assert comparison.candidate.usd_per_thousand == pytest.approx(2)
    assert comparison.difference.value == pytest.approx(-0.13)
    assert comparison.better.name == "strict"


@pytest.mark.parametrize(
    ("seconds_apart", "stretches"), [(1, [(220, 340)]), (60, [(220, 340), (600, 720)])]
)
def test_only_traffic_from_while_the_split_was_on_is_compared(store, seconds_apart, stretches):
    """Everything fails while the split is off, so any of that would show in the default arm."""
    start_s, records = time.time() // DAY_S * DAY_S - DAY_S, []
    for n in range(800):
        is_on = any(first <= n < last for first, last in stretches)
        kind, name = passed if is_on else failed, "strict" if is_on and n % 2 else "default"
        records.append(
            kind(n, policy_name=name, timestamp=format_time(start_s + n * seconds_apart))
        )
    store.add(records)
    with store.transaction() as connection:
        (comparison,) = compare_arms(connection, start_s - DAY_S)
    runs = len(stretches)
    assert (comparison.baseline.outputs, comparison.candidate.outputs) == (59 * runs, 60 * runs)
    assert (comparison.baseline.failed, len(comparison.runs)) == (0, runs)
