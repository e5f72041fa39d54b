"""Which reasons, rules, tools, documents, models and policy versions account for a change."""

from statistics import NormalDist
from typing import NamedTuple

from sqlalchemy import Connection, func, literal, select, union_all

from remand.workers.audit.trends.change import FALSE_ALARMS, Share, deviance, rate
from remand.workers.audit.trends.period import Period
from remand.workers.store.causes import EVERYTHING, KINDS, SETTINGS, Cause
from remand.workers.store.rollups import cover
from remand.workers.store.tables import causes

_MAX_CAUSES = 500
_MAX_NAMED = 3
# A cause is named only if it accounts for this much of the change.
_LEAST_PART = 0.25
# Deviances closer than this are a tie, which goes to the most specific kind.
_TIE = 4.0
_MOST_SPECIFIC_FIRST = ("chunk", "source", "tool", "rule", "model", "version", "reason")


class Factor(NamedTuple):
    """A cause with its counts: `before` and `now` are its failures and its known outputs.

    `excess` counts its failures beyond those that the period before would lead one to expect, and
    `part` is their share of the agent's. `fit` is how well it alone explains the change.
    """

    cause: Cause
    before: Share
    now: Share
    excess: float
    part: float
    fit: float
    stands_out: bool


class Attribution(NamedTuple):
    """`before` and `now` are all failures and outputs. `named` holds the likeliest causes."""

    before: Share
    now: Share
    factors: list[Factor]
    named: list[Factor]

    def of_kind(self, kind: str) -> list[Factor]:
        own = (factor for factor in self.factors if factor.cause.kind == kind)
        return sorted(own, key=lambda s: (s not in self.named, -abs(round(s.excess)), -s.now[0]))


def read_attribution(connection: Connection, agent: str, period: Period) -> Attribution:
    c = causes.c
    stretches = [
        select(c.kind, c.name, c.failed, c.outputs, literal(is_now).label("is_now")).where(
            c.agent == agent, c.span == span_s, c.start >= start, c.start < end
        )
        for is_now, each in enumerate((period.before, period))
        for span_s, start, end in cover(*each)
    ]
    r = union_all(*stretches).subquery().c
    sums = [func.sum(n * side) for side in (1 - r.is_now, r.is_now) for n in (r.failed, r.outputs)]
    commonest = select(r.kind, r.name, *sums).group_by(r.kind, r.name)
    rows = connection.execute(commonest.order_by(func.sum(r.outputs).desc()).limit(_MAX_CAUSES))
    return attribute(
        {Cause(*row[:2]): ((int(row[2]), int(row[3])), (int(row[4]), int(row[5]))) for row in rows}
    )


def attribute(counts: dict[Cause, tuple[Share, Share]]) -> Attribution:
    """`counts` holds each cause's failures and outputs in both periods, with those of EVERYTHING.

    Causes are ranked by how well each would explain the counts if it were the only change.
    """
    before, now = counts.get(EVERYTHING, ((0, 0), (0, 0)))
    scale = now[1] / before[1] if before[1] else 0.0
    change = now[0] - before[0] * scale
    needed = NormalDist().inv_cdf(1 - FALSE_ALARMS / max(len(counts), 1)) ** 2
    factors = []
    for cause, (old, new) in counts.items():
        if cause.kind not in KINDS:
            continue
        if cause.kind in SETTINGS and old[1] + new[1] > old[0] + new[0]:
            excess, fit, stands_out = _weigh_setting(old, new, before, now, needed)
        else:
            excess = new[0] - old[0] * scale
            # Its share among the failures has moved, so it did not just go along with the rest.
            shift = deviance((old[0], before[0]), (new[0], now[0]))
            fit = _gain((old[0], before[1]), (new[0], now[1]), before, now)
            stands_out = shift >= min(needed, _TIE * 2) or _is_new(old[0], new[0], change)
        part = excess / change if change else 0.0
        factors.append(Factor(cause, old, new, excess, part, fit, stands_out))
    return Attribution(before, now, factors, _name(factors) if scale else [])


def _weigh_setting(
    old: Share, new: Share, before: Share, now: Share, needed: float
) -> tuple[float, float, bool]:
    """A model or version, which passes have too. It stands out if it is new, or fares apart."""
    excess = new[0] - new[1] * (rate(before) or 0.0)
    others = (now[0] - new[0], now[1] - new[1])
    rest = (before[0] + others[0], before[1] + others[1])
    # Older verdicts name a model only where they failed.
    was_rare = old[1] <= before[1] / 2 and old[0] <= before[0] / 2
    is_new = was_rare and new[1] >= 0.9 * now[1]
    return excess, deviance(rest, new), is_new or deviance(others, new) >= needed


def _gain(old: Share, new: Share, before: Share, now: Share) -> float:
    """The deviance of a change in these failures alone, among outputs that had no other failure."""
    others = (before[0] - old[0], before[1]), (now[0] - new[0], now[1])
    return deviance((old[0], old[1] - others[0][0]), (new[0], new[1] - others[1][0]))


def _is_new(old: float, new: float, change: float) -> bool:
    """With hardly a failure before, shares can't be compared. Most of the new ones will do."""
    return old == 0 and change > 0 and new >= change / 2


def _name(factors: list[Factor]) -> list[Factor]:
    left = [s for s in factors if s.stands_out and s.part >= _LEAST_PART]
    named: list[Factor] = []
    while left and len(named) < _MAX_NAMED:
        best = max(factor.fit for factor in left)
        tied = (factor for factor in left if factor.fit >= best - _TIE)
        named.append(
            first := min(tied, key=lambda s: (_MOST_SPECIFIC_FIRST.index(s.cause.kind), -s.fit))
        )
        left = [factor for factor in left if not _says_the_same(factor.cause, first.cause)]
    return named


def _says_the_same(first: Cause, second: Cause) -> bool:
    """A chunk and its document, or a rule and the reason `rule`."""
    one, other = sorted((first, second))
    if (one.kind, other.kind) == ("chunk", "source"):
        return one.name.startswith(f"{other.name}, chunk ")
    return one == other or (one == ("reason", "rule") and other.kind == "rule")
