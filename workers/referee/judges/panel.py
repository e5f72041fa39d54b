"""Several judges on one case: a fallback chain or a panel, and what their rulings add up to."""

import asyncio
import random
import re
import time
from collections import Counter
from statistics import fmean

from remand.schemas.verdict import Outcome
from remand.workers.evidence import distinct
from remand.workers.referee.judges import faults
from remand.workers.referee.judges.brief import Brief
from remand.workers.referee.judges.case import Hearing
from remand.workers.referee.judges.faults import Fault
from remand.workers.referee.judges.metrics import JudgeMetrics
from remand.workers.referee.judges.ruling import Ruling
from remand.workers.referee.judges.seat import Bill, Seat

HOLD_POLL_S = 1.0
# A case that keeps failing while others are answered is not caught in an outage.
_MOST_LONE_FAILURES = 3
_REVISION = re.compile(r"([-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|0\d\d)|[-:]latest)$")


class Sitting:
    """The hearing of one case, from the first call to the result."""

    def __init__(self, seats: list[Seat], combine: str, brief: Brief) -> None:
        self._combine = combine
        self._brief = brief
        self._own = [seat for seat in seats if same_model(seat.settings.model, brief.author)]
        others = [seat for seat in seats if seat not in self._own]
        # A model favours its own output, so it is a chain's last resort and leaves a panel.
        self._seats = others + self._own if combine == "fallback" else others or self._own
        self._results: dict[str, Ruling | Fault] = {}
        self._bill = Bill()

    async def hear(self, metrics: JudgeMetrics) -> Hearing:
        await self._round()
        if self._should_hold():
            with metrics.held.track_inprogress():
                await self._hold()
        return self._hearing(metrics)

    async def _hold(self) -> None:
        lone_failures = 0
        while self._should_hold() and lone_failures < _MOST_LONE_FAILURES:
            answers, calls = self._answers(), self._bill.cost.calls
            left_s = self._brief.case.hold_until - time.time()
            await asyncio.sleep(min(left_s, HOLD_POLL_S * random.uniform(0.5, 1)))
            await self._round()
            lone_failures += self._bill.cost.calls > calls and self._answers() > answers

    def _answers(self) -> int:
        return sum(seat.breaker.answers for seat in self._seats if self._is_out(seat))

    def _should_hold(self) -> bool:
        return (
            self._outcome() == "INCONCLUSIVE"
            and any(map(self._is_out, self._seats))
            and time.time() < self._brief.case.hold_until
        )

    def _is_out(self, seat: Seat) -> bool:
        result = self._results.get(seat.name)
        return isinstance(result, Fault) and result.reason in faults.OUTAGES

    async def _round(self) -> None:
        """Asks each judge that has yet to be asked, or was out."""
        seats = [s for s in self._seats if s.name not in self._results or self._is_out(s)]
        if self._combine != "fallback":
            await asyncio.gather(*(self._ask(seat, patient=True) for seat in seats))
            return
        for seat in seats:
            await self._ask(seat, patient=seat is seats[-1])
            if isinstance(self._results[seat.name], Ruling):
                return

    async def _ask(self, seat: Seat, patient: bool) -> None:
        result = await seat.ask(self._brief, self._bill, patient)
        unaffordable = isinstance(result, Fault) and result.reason == faults.OVER_BUDGET
        failed_before = any(
            call.judge == seat.name and call.result in faults.CALL_FAULTS
            for call in self._bill.calls
        )
        # Running out of budget must not hand a case that a judge failed on to the local checks.
        if not (unaffordable and failed_before):
            self._results[seat.name] = result

    def _outcome(self) -> Outcome:
        """A verdict only where no answer from the judges at fault could have changed it."""
        votes = Counter(r.verdict for r in self._results.values() if isinstance(r, Ruling))
        size = len(self._seats)
        to_fail, to_pass = {
            "fallback": (1, 1),
            "majority": (size // 2 + 1, size // 2 + 1),
            "unanimous": (size, 1),
        }[self._combine]
        if votes["FAIL"] >= to_fail:
            return "FAIL"
        return "PASS" if votes["PASS"] >= to_pass else "INCONCLUSIVE"

    def _hearing(self, metrics: JudgeMetrics) -> Hearing:
        asked = [(s, self._results[s.name]) for s in self._seats if s.name in self._results]
        verdict = self._outcome()
        hearing = Hearing(
            verdict=verdict, reason="judges_split", calls=self._bill.calls, cost=self._bill.cost
        )
        for seat, result in asked:
            hearing.reasoning_trace += _trace(seat.name, result)
            if isinstance(result, Ruling) and seat in self._own:
                warning = "ruled on its own model's output; name another judge to avoid that"
                hearing.reasoning_trace.append(f"Judge {seat.name} {warning}.")
                seat.warn("self_review", warning)
                metrics.self_reviews.labels(seat.name).inc()
        ruled = (call.model for call in hearing.calls if call.result in ("PASS", "FAIL"))
        hearing.models = list(dict.fromkeys(filter(None, ruled)))
        rulings = [result for _, result in asked if isinstance(result, Ruling)]
        failures = [result for _, result in asked if isinstance(result, Fault)]
        if verdict != "INCONCLUSIVE":
            _adopt(hearing, [ruling for ruling in rulings if ruling.verdict == verdict])
        elif failures:
            fault = next((f for f in failures if f.reason != faults.OVER_BUDGET), failures[0])
            hearing.reason, hearing.issues = fault.reason, fault.issues
            hearing.over_budget = fault.reason == faults.OVER_BUDGET
        return hearing


def same_model(judge: str, author: str | None) -> bool:
    """Whether two names differ only in provider prefix, case or dated revision."""

    def family(name: str) -> str:
        return _REVISION.sub("", name.rpartition("/")[2].lower())

    return author is not None and family(judge) == family(author)


def _adopt(hearing: Hearing, rulings: list[Ruling]) -> None:
    hearing.reason = Counter(ruling.reason for ruling in rulings).most_common(1)[0][0]
    hearing.risk = fmean(ruling.risk for ruling in rulings)
    hearing.severe = any(ruling.severe for ruling in rulings)
    hearing.suggestion = next((r.suggestion for r in rulings if r.suggestion), None)
    hearing.evidence = distinct(span for ruling in rulings for span in ruling.evidence)
    for ruling in rulings:
        known = {(i.dimension, i.path, i.start, i.end) for i in hearing.issues}
        hearing.issues += [
            i for i in ruling.issues if (i.dimension, i.path, i.start, i.end) not in known
        ]


def _trace(name: str, result: Ruling | Fault) -> list[str]:
    if isinstance(result, Fault):
        return [f"Judge {name} gave no ruling ({result.reason}): {result}."]
    scores = ", ".join(f"{dimension} {score:g}" for dimension, score in result.scores.items())
    notes = (f"Judge {name}: {note}" for note in result.notes)
    return [f"Judge {name} ruled {result.verdict} ({scores}).", *notes]
