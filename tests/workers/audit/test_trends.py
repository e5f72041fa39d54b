import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import regressions
from remand.cli import main
from remand.schemas.times import DAY_S, HOUR_S, WEEK_S
from remand.workers.audit.trends.attribution import read_attribution
from remand.workers.audit.trends.change import rate_change
from remand.workers.audit.trends.overview import read_overview
from remand.workers.audit.trends.period import Period
from remand.workers.store.rollups import cover
from remand.workers.store.rows import time_of
from remand.workers.store.writing import prune
from tests.support import audit, traffic
from tests.support.audit import failed, passed


def test_a_planted_regression_and_its_cause_come_first_and_noise_names_none():
    assert regressions.measure(100, rises=(0.1, 0.25))["found"] >= regressions.LEAST_FOUND
    assert regressions.measure(100)["false alarm"] <= regressions.MOST_FALSE


@pytest.mark.parametrize(
    ("before", "now", "size", "direction"),
    [
        (0.05, 0.3, 100, "up"),
        (0.6, 0.3, 100, "down"),
        (0.0, 1.0, 1, "unknown"),
        (0.1, 0.2, 10, "steady"),
        (0.3, 0.31, 10**6, "steady"),
    ],
)
def test_a_change_must_be_both_beyond_chance_and_large(before, now, size, direction):
    points = [(rate * size, size) for rate in (before, now) for _ in range(4)]
    assert rate_change(points, 30).direction == direction


@given(st.integers(0, 10**4), st.integers(1, 10**4))
def test_days_and_hours_cover_a_range_exactly(first, hours):
    since_s, until_s = first * HOUR_S, (first + hours) * HOUR_S
    spans, starts, ends = zip(*cover(since_s, until_s), strict=True)
    assert (*starts, until_s) == (since_s, *ends)
    assert not any(
        edge % span for edges in (starts, ends) for span, edge in zip(spans, edges, strict=True)
    )


def test_the_roll_ups_agree_with_the_verdicts_over_any_range(store):
    records = traffic.fortnight(150)
    store.add(records)
    store.add(records[::2])
    verdicts = [record for record in records if getattr(record, "tier", None)]
    for hours in (1, 7, 33, 100, 168, 2000):
        period = Period.last(hours * HOUR_S, time.time() - 5 * HOUR_S)
        with store.transaction() as connection:
            total = read_overview(connection, period).total
            causes = read_attribution(connection, "search-bot", period)
        for counts, share, (start, end) in [
            (total.before, causes.before, period.before),
            (total.now, causes.now, period),
        ]:
            within = [verdict for verdict in verdicts if start <= time_of(verdict, 0) < end]
            outcomes = [verdict.verdict for verdict in within]
            assert counts[:3] == (
                len(within),
                outcomes.count("FAIL"),
                outcomes.count("INCONCLUSIVE"),
            )
            assert counts.usd == pytest.approx(sum(verdict.cost.usd for verdict in within))
            own = [verdict.verdict for verdict in within if verdict.agent == "search-bot"]
            assert share == (own.count("FAIL"), len(own))


def test_a_new_model_on_part_of_the_traffic_is_named_and_its_usual_failures_are_not(store):
    store.add(
        (failed if n % (2 if is_new else 19) == 0 else passed)(
            f"{age_s}-{n}", age_s=age_s, agent_model="new" if is_new else "old"
        )
        for age_s in (DAY_S, 8 * DAY_S)
        for n in range(600)
        for is_new in [age_s == DAY_S and n % 3 == 0]
    )
    with store.transaction() as connection:
        (trend,) = read_overview(connection, Period.last(WEEK_S, time.time())).going("up")
    assert [factor.cause for factor in trend.attribution.named] == [("model", "new")]


def test_the_charts_outlast_retention_and_the_names_of_documents_do_not(store):
    store.add([failed(age_s=40 * DAY_S)])
    list(prune(store.engine, time.time() - 30 * DAY_S))
    period = Period.last(50 * DAY_S, time.time())
    with store.transaction() as connection:
        assert read_overview(connection, period).total.now.failed == 1
        assert read_attribution(connection, "support-bot", period).factors == []
        assert connection.exec_driver_sql("SELECT * FROM cases").all() == []


def test_the_report_says_who_got_worse_and_why(tmp_path, capsys):
    path, config = audit.write_config(tmp_path)
    assert main(["report", "--config", path]) == 0 and "No verdicts" in capsys.readouterr().out
    audit.store_records(
        config, *traffic.everything(), failed("odd", agent="\x1b[2J", criteria={"tone": 1})
    )
    assert main(["report", "--since", "7d", "--config", path]) == 0
    text = capsys.readouterr().out
    worse, _, better = text.partition("Got worse")[2].partition("Got better")
    assert "billing-bot: Failures rose" in worse and "search-bot: Failures fell" in better
    assert "Most new failures cite refund-policy, chunk 4.2" in worse and "support-bot" not in worse
    assert "tone" in better and "1 invalid_json" in better and "\x1b" not in text

    assert main(["report", "--agent", "billing-bot", "--config", path]) == 0
    assert "tool: refund" in capsys.readouterr().out
    assert main(["report", "--since", "1h", "--until", "2d", "--config", path]) == 2
