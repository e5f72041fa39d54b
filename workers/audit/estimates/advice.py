"""What the estimates suggest that the operator do."""

import math
from typing import NamedTuple

from remand.workers.audit.estimates.accuracy import Accuracy
from remand.workers.audit.estimates.cells import Cell, count

LEAST_RECALL = 0.70
MAX_FALSE_ALARMS = 0.15

_FEWEST_LABELS = 20
_FEWEST_OUTPUTS = 50
_LEAST_SHIFT = 0.05
# Every agent is tested on every refresh, so the usual 1.96 would give false alarms.
_SHIFT_Z = 4


class Advice(NamedTuple):
    """`kind` is low_recall, false_alarms or pass_rate_shift."""

    kind: str
    finding: str
    remedy: str


def advise_on_accuracy(accuracy: Accuracy) -> list[Advice]:
    if accuracy.labels < _FEWEST_LABELS:
        return []
    advice = []
    recall, false_alarms = accuracy.recall, accuracy.false_alarm_rate
    unsure = " More labels would settle it: the interval still crosses that line."
    if recall.value is not None and recall.value < LEAST_RECALL:
        advice.append(
            Advice(
                "low_recall",
                f"Recall is {recall.value:.0%}, under {LEAST_RECALL:.0%}."
                + unsure * (recall.high >= LEAST_RECALL),
                "Lower laya.pass_below so that more cases reach the referee, or refit with "
                "remand export and remand calibrate.",
            )
        )
    if false_alarms.value is not None and false_alarms.value > MAX_FALSE_ALARMS:
        advice.append(
            Advice(
                "false_alarms",
                f"{false_alarms.value:.0%} of sound outputs are failed, over "
                f"{MAX_FALSE_ALARMS:.0%}." + unsure * (false_alarms.low <= MAX_FALSE_ALARMS),
                "Raise laya.fail_above, and look for a rule among the overturned verdicts. "
                "Try the change with remand replay.",
            )
        )
    return advice


def advise_on_shift(earlier: list[Cell], recent: list[Cell]) -> list[Advice]:
    """Advice if the last day's pass rate differs from that of the days before."""
    sizes = count(earlier), count(recent)
    if min(sizes) < _FEWEST_OUTPUTS:
        return []
    before, now = _passed(earlier) / sizes[0], _passed(recent) / sizes[1]
    pooled = (_passed(earlier) + _passed(recent)) / sum(sizes)
    noise = math.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))
    if abs(now - before) < max(_LEAST_SHIFT, _SHIFT_Z * noise):
        return []
    return [
        Advice(
            "pass_rate_shift",
            f"The pass rate went from {before:.0%} to {now:.0%} in the last day.",
            "Look for a change in the agent, its sources or the policy. If the outputs have "
            "changed for good, the thresholds need remand calibrate on fresh labels.",
        )
    ]


def _passed(cells: list[Cell]) -> int:
    # A spot check counts as the pass it was, or a change of sampling rate would look like a shift.
    return count(cell for cell in cells if cell.verdict == "PASS" or cell.spot_check != "none")
