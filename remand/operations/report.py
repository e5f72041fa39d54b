"""The console's overview as plain text, for a terminal or a weekly message."""

from collections import Counter
from collections.abc import Iterator

from remand.operations import wording
from remand.operations.text import printable
from remand.operations.wording import dollars, percent
from remand.workers.audit.trends.overview import Overview, Trend
from remand.workers.audit.trends.period import Period
from remand.workers.store.causes import KINDS

_MAX_PER_KIND = 3


def report(overview: Overview, dead_letters: Counter[str]) -> str:
    return "\n".join(map(printable, _overview_lines(overview, dead_letters)))


def agent_report(period: Period, trend: Trend) -> str:
    return "\n".join(map(printable, _agent_lines(period, trend)))


def _overview_lines(overview: Overview, dead_letters: Counter[str]) -> Iterator[str]:
    yield f"Remand, {wording.period_words(overview.period)}"
    if not overview.total.now.outputs:
        yield "No verdicts in this time. Try an earlier --since, or check `remand worker audit`."
        return
    yield _totals(overview.total)
    if not overview.going("up"):
        compared = any(trend.failures.direction != "unknown" for trend in overview.agents)
        yield ""
        yield "No agent got worse." if compared else "There is too little before this to compare."
    for title, direction in (("Got worse", "up"), ("Got better", "down")):
        if trends := overview.going(direction):
            yield from ("", title)
        for trend in trends:
            yield f"- {trend.agent}: {wording.change_words(trend)}"
            yield from (f"  {sentence}" for sentence, _ in wording.explanation(trend))
    if doubted := [trend for trend in overview.agents if trend.doubt.direction == "up"]:
        yield from ("", "More often in doubt")
    for trend in doubted:
        yield f"- {trend.agent}: from {percent(trend.doubt.before)} to {percent(trend.doubt.now)}"
    if scored := [trend for trend in overview.agents if trend.scores]:
        yield from ("", "Your criteria, from 1 to 5")
    yield from (f"- {trend.agent}: {'; '.join(_scores(trend))}" for trend in scored)
    if dead_letters:
        causes = ", ".join(f"{total:,} {cause}" for cause, total in dead_letters.most_common())
        yield from ("", f"Dead letters that await a retry: {causes}")


def _agent_lines(period: Period, trend: Trend) -> Iterator[str]:
    yield f"{trend.agent}, {wording.period_words(period)}"
    if trend.now.outputs:
        yield _totals(trend)
    yield from ("", wording.change_words(trend))
    yield from (sentence for sentence, _ in wording.explanation(trend))
    factors = [
        factor
        for kind in KINDS
        if trend.attribution
        for factor in trend.attribution.of_kind(kind)[:_MAX_PER_KIND]
        if factor.before[0] or factor.now[0]
    ]
    if factors:
        yield from ("", f"{'before':>8} {'now':>8}  failures by")
    for factor in factors:
        counts = f"{factor.before[0]:>8,.0f} {factor.now[0]:>8,.0f}"
        yield f"{counts}  {factor.cause.kind}: {wording.cause_name(factor.cause)}"
    if trend.scores:
        yield from ("", f"Your criteria, from 1 to 5: {'; '.join(_scores(trend))}")


def _totals(trend: Trend) -> str:
    now = trend.now
    return (
        f"{now.outputs:,} outputs: {percent(trend.failures.now)} failed, "
        f"{percent(trend.doubt.now)} in doubt, {now.corrected:,} corrected. "
        f"The judges cost {dollars(now.usd)}."
    )


def _scores(trend: Trend) -> Iterator[str]:
    for score in trend.scores:
        now = "not scored" if score.now is None else f"{score.now:.2f} on {score.scored:,} outputs"
        before = "" if score.before is None else f" ({score.before:.2f} before)"
        yield f"{score.name} {now}{before}"
