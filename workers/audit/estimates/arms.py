"""Compare each named policy with the default one, over the hours in which it had traffic."""

from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from remand.schemas.config.load import DEFAULT_POLICY
from remand.workers.audit.estimates.accuracy import Accuracy, estimate_accuracy, summarise
from remand.workers.audit.estimates.cells import Traffic, count, read_traffic
from remand.workers.audit.estimates.intervals import Estimate
from remand.workers.store.rows import HOUR_S
from remand.workers.store.tables import tallies
from remand.workers.store.writing import hour_of


class Arm(NamedTuple):
    name: str
    outputs: int
    failed: float
    inconclusive: float
    usd_per_thousand: float
    accuracy: Accuracy


class PolicyComparison(NamedTuple):
    """`difference` is the candidate's error rate less the baseline's: below zero is better."""

    baseline: Arm
    candidate: Arm
    since_s: float
    until_s: float
    difference: Estimate

    @property
    def better(self) -> Arm | None:
        """The arm with fewer wrong verdicts, once the labels show one."""
        value, low, high = self.difference
        if value is None or low <= 0 <= high:
            return None
        return self.candidate if value < 0 else self.baseline


def compare_arms(
    connection: Connection, since_s: float, agent: str | None = None
) -> list[PolicyComparison]:
    spans = (
        select(tallies.c.policy_name, func.min(tallies.c.hour), func.max(tallies.c.hour))
        .where(tallies.c.hour >= hour_of(since_s), tallies.c.policy_name != DEFAULT_POLICY)
        .group_by(tallies.c.policy_name)
        .order_by(tallies.c.policy_name)
    )
    if agent:
        spans = spans.where(tallies.c.agent == agent)
    comparisons = []
    for name, first, last in connection.execute(spans).all():
        traffic = read_traffic(connection, first, last + HOUR_S)
        traffic = traffic.only("agent", agent) if agent else traffic
        baseline, candidate = _arm(traffic, DEFAULT_POLICY, seed=0), _arm(traffic, name, seed=1)
        points = np.array([arm.accuracy.error_rate.value for arm in (baseline, candidate)], float)
        draws = candidate.accuracy.error_draws - baseline.accuracy.error_draws
        difference = summarise(np.diff(points), draws)
        comparisons.append(PolicyComparison(baseline, candidate, first, last + HOUR_S, difference))
    return comparisons


def _arm(traffic: Traffic, name: str, seed: int) -> Arm:
    own = traffic.only("policy_name", name)
    outputs = count(own.cells)
    whole = outputs or 1
    return Arm(
        name=name,
        outputs=outputs,
        failed=count(own.cells, "FAIL") / whole,
        inconclusive=count(own.cells, "INCONCLUSIVE") / whole,
        usd_per_thousand=1000 * sum(cell.usd for cell in own.cells) / whole,
        accuracy=estimate_accuracy(own, seed),
    )
