"""The defect rate and Laya's miss rate, from spot checks and the chance that each one had."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from remand.workers.audit.estimates.cells import Cell, Traffic, count
from remand.workers.audit.estimates.intervals import Estimate, Stratum, score_bound


class Misses(NamedTuple):
    """`miss_rate` is the share of Laya's passes that are defective; None if it passed nothing.

    `checked_by` counts the spot checks by who decided them, and `failed_by` the other FAILs.
    `unjudged` counts the spot checks and other cases that nobody decided.
    """

    outputs: int
    passes: int
    defect_rate: Estimate
    miss_rate: Estimate | None
    checked_by: Counter[str]
    failed_by: Counter[str]
    unjudged: int


def estimate_misses(traffic: Traffic) -> Misses:
    """The rates among exactly these outputs. An unjudged case counts both ways in the interval."""
    cells = _with_labels(traffic)
    settled = [cell for cell in cells if cell.spot_check == "none"]
    passes = [cell for cell in cells if cell.spot_check != "none"]
    outputs, passed = count(cells), count(passes)
    failed, undecided = count(settled, "FAIL"), count(settled, "INCONCLUSIVE")

    missed = _missed_defects(passes)
    defects = None
    if missed.value is not None and outputs > undecided:
        defects = (failed + missed.value) * outputs / (outputs - undecided)
    total = Estimate(defects, failed + missed.low, failed + undecided + missed.high)
    return Misses(
        outputs=outputs,
        passes=passed,
        defect_rate=_as_share(total, outputs) if outputs else Estimate(None, 0.0, 1.0),
        miss_rate=_as_share(missed, passed) if passed else None,
        checked_by=_by_basis([cell for cell in passes if cell.spot_check == "checked"]),
        failed_by=_by_basis([cell for cell in settled if cell.verdict == "FAIL"]),
        unjudged=undecided + count(cell for cell in passes if cell.spot_check == "unchecked"),
    )


def _with_labels(traffic: Traffic) -> list[Cell]:
    """The cells, with a person's label in place of the verdict wherever there is one.

    A pass that was not drawn is left alone: someone chose it, so it can't speak for others.
    """
    totals: Counter[Cell] = Counter()
    for cell in traffic.cells:
        totals[cell._replace(total=1, usd=0.0)] += cell.total
    for cell, label, *_ in traffic.labelled:
        if cell.spot_check != "not_sampled" and totals[cell] > 0:
            spot_check = "none" if cell.spot_check == "none" else "checked"
            totals[cell] -= 1
            totals[cell._replace(verdict=label, basis="people", spot_check=spot_check)] += 1
    return [cell._replace(total=total) for cell, total in totals.items() if total]


def _missed_defects(passes: list[Cell]) -> Estimate:
    """How many of the passes are defective."""
    # The rate rises when quality drops, so passes drawn at different rates differ in quality.
    octaves: dict[int | None, list[Cell]] = defaultdict(list)
    for cell in passes:
        octaves[round(math.log2(cell.probability)) if cell.probability else None].append(cell)

    at_best, at_worst = [], []
    unseen = judged_size = judged_defects = 0.0
    for cells in octaves.values():
        size = count(cells)
        drawn = [cell for cell in cells if cell.spot_check != "not_sampled"]
        if not drawn:
            unseen += size
            continue
        weights = [(cell, cell.total / cell.probability) for cell in drawn]
        whole = sum(weight for _, weight in weights)
        unchecked = sum(w for cell, w in weights if cell.spot_check == "unchecked") / whole
        defective = sum(w for cell, w in weights if _is_miss(cell)) / whole
        # Kish's effective sample size, with the correction for a finite population.
        effective = whole**2 / sum(w / cell.probability for cell, w in weights)
        weight = (size - count(drawn)) / effective
        at_best.append(Stratum(size, defective, weight))
        at_worst.append(Stratum(size, min(1.0, defective + unchecked), weight))
        judged_size += size * (1 - unchecked)
        judged_defects += size * defective

    found = count(filter(_is_miss, passes))
    cleared = count((cell for cell in passes if cell.spot_check == "checked"), "PASS")
    low = max(found, score_bound(at_best, upper=False))
    high = min(count(passes) - cleared, score_bound(at_worst, upper=True) + unseen)
    # Where most passes could not be checked, the rest can't be taken to speak for them.
    if judged_size <= count(passes) / 2:
        return Estimate(None if passes else 0.0, low, high)
    return Estimate(count(passes) * judged_defects / judged_size, low, high)


def _is_miss(cell: Cell) -> bool:
    return cell.spot_check == "checked" and cell.verdict == "FAIL"


def _as_share(total: Estimate, whole: int) -> Estimate:
    low, high = total.low / whole, total.high / whole
    value = None if total.value is None else min(max(total.value / whole, low), high)
    return Estimate(value, low, high)


def _by_basis(cells: list[Cell]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for cell in cells:
        totals[cell.basis] += cell.total
    return totals
