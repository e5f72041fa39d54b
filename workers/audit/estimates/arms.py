"""Compare each named policy with the default one, over the time in which it had traffic."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, select

from remand.schemas.config.load import DEFAULT_POLICY
from remand.schemas.times import HOUR_S, day_of, hour_of
from remand.workers.audit.estimates.accuracy import Accuracy, estimate_accuracy, summarise
from remand.workers.audit.estimates.cells import (
    Cell,
    Traffic,
    count,
    read_cells,
    read_exact_cells,
    read_labelled_cells,
)
from remand.workers.audit.estimates.intervals import Estimate
from remand.workers.store.tables import verdicts

# No verdict says whether the split was on. It is taken to be off when the policy has been silent
# for ten minutes, for twenty of its usual gaps, and for a hundredth of its whole time.
_SILENCE_S = 600
_SILENCE_GAPS = 20
_MAX_STEPS = 100
_MAX_EDGE_VERDICTS = 2000


class Arm(NamedTuple):
    name: str
    outputs: int
    failed: float
    inconclusive: float
    usd_per_thousand: float
    accuracy: Accuracy


class PolicyComparison(NamedTuple):
    """`difference` is the candidate's error rate less the baseline's: below zero is better.

    `runs` holds the start and end of each stretch that was compared.
    """

    baseline: Arm
    candidate: Arm
    runs: list[tuple[float, float]]
    difference: Estimate

    @property
    def better(self) -> Arm | None:
        """The arm with fewer wrong verdicts, once the labels show one."""
        value, low, high = self.difference
        if value is None or low <= 0 <= high:
            return None
        return self.candidate if value < 0 else self.baseline


def compare_arms(
    connection: Connection, since_s: float, agents: Collection[str] | None = None
) -> list[PolicyComparison]:
    labelled = read_labelled_cells(connection)
    everything = read_cells(connection, day_of(since_s))
    comparisons = []
    for name in sorted({c.policy_name for c in everything} - {DEFAULT_POLICY}):
        own = Traffic(everything, []).only("policy_name", [name])
        if not own.only("agent", agents).cells:
            continue
        runs = [_trimmed(connection, *run) for run in _runs(connection, name, since_s, own.cells)]
        if not runs:
            continue
        traffic = Traffic(
            [cell for run in runs for cell in _read_run(connection, *run)],
            [each for each in labelled if any(start <= each.at < end for start, end in runs)],
        ).only("agent", agents)
        baseline, candidate = _arm(traffic, DEFAULT_POLICY, seed=0), _arm(traffic, name, seed=1)
        points = np.array([arm.accuracy.error_rate.value for arm in (baseline, candidate)], float)
        draws = candidate.accuracy.error_draws - baseline.accuracy.error_draws
        difference = summarise(np.diff(points), draws)
        comparisons.append(PolicyComparison(baseline, candidate, runs, difference))
    return comparisons


def _runs(
    connection: Connection, name: str, since_s: float, cells: list[Cell]
) -> Iterator[tuple[float, float]]:
    """The stretches in which the policy had traffic. A long silence ends one."""
    v = verdicts.c
    times = select(v.at).where(v.policy_name == name, v.revision == 1).limit(1)
    first_from = times.where(v.at >= bindparam("moment")).order_by(v.at)
    last_until = times.where(v.at <= bindparam("moment")).order_by(v.at.desc())
    start = connection.scalar(first_from, {"moment": since_s})
    if start is None:
        return
    lasted_s = connection.scalars(times.order_by(v.at.desc())).one() - start
    silence_s = max(_SILENCE_S, _SILENCE_GAPS * lasted_s / count(cells), lasted_s / _MAX_STEPS)
    while start is not None:
        end = start
        while (later := connection.scalars(last_until, {"moment": end + silence_s}).one()) > end:
            end = later
        end = math.nextafter(end, math.inf)
        yield start, end
        start = connection.scalar(first_from, {"moment": end})


def _trimmed(connection: Connection, start: float, end: float) -> tuple[float, float]:
    """Parts of hours are read verdict by verdict, so a busy one is cut short, for both arms."""
    first, last = math.ceil(start / HOUR_S) * HOUR_S, hour_of(end)
    if first >= last:
        return start, end
    at = verdicts.c.at
    farthest = select(at).offset(_MAX_EDGE_VERDICTS).limit(1)
    before = connection.scalar(farthest.where(at >= start, at < first).order_by(at.desc()))
    after = connection.scalar(farthest.where(at >= last, at < end).order_by(at))
    return before or start, after or end


def _read_run(connection: Connection, start: float, end: float) -> list[Cell]:
    first, last = math.ceil(start / HOUR_S) * HOUR_S, hour_of(end)
    if first >= last:
        return read_exact_cells(connection, start, end)
    return [
        *read_exact_cells(connection, start, first),
        *read_cells(connection, first, last),
        *read_exact_cells(connection, last, end),
    ]


def _arm(traffic: Traffic, name: str, seed: int) -> Arm:
    own = traffic.only("policy_name", [name])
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
