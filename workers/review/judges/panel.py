"""Several judges on one case: a fallback chain or a panel, and what their results add up to."""

import asyncio
import random
import re
import time
from collections import Counter
from statistics import fmean

from remand.schemas.verdict import Outcome
from remand.workers.review.evidence import distinct
from remand.workers.review.judges import faults
from remand.workers.review.judges.client import CallLog, JudgeClient
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.metrics import JudgeMetrics
from remand.workers.review.judges.request import PanelResult
from remand.workers.review.judges.result import JudgeResult

# A case that keeps failing while others are answered is not caught in an outage.
_MAX_LONE_FAILURES = 3
_REVISION = re.compile(r"([-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|0\d\d)|[-:]latest)$")


class PanelRun:
    """The calls for one case, from the first call to the result."""

    def __init__(self, clients: list[JudgeClient], combine: str, judge_input: JudgeInput) -> None:
        self._combine = combine
        self._input = judge_input
        self._own = [
            client for client in clients if same_model(client.settings.model, judge_input.author)
        ]
        others = [client for client in clients if client not in self._own]
        # A model favours its own output, so it is a chain's last resort and leaves a panel.
        self._clients = others + self._own if combine == "fallback" else others or self._own
        self._results: dict[str, JudgeResult | Fault] = {}
        self._log = CallLog()

    async def ask(self, metrics: JudgeMetrics, hold_poll_s: float) -> PanelResult:
        await self._round()
        if self._should_hold():
            with metrics.held.track_inprogress():
                await self._hold(hold_poll_s)
        return self._result(metrics)

    async def _hold(self, poll_s: float) -> None:
        lone_failures = 0
        while self._should_hold() and lone_failures < _MAX_LONE_FAILURES:
            answers, calls = self._answers(), self._log.cost.calls
            left_s = self._input.case.hold_until - time.time()
            await asyncio.sleep(min(left_s, poll_s * random.uniform(0.5, 1)))
            await self._round()
            lone_failures += self._log.cost.calls > calls and self._answers() > answers

    def _answers(self) -> int:
        return sum(client.breaker.answers for client in self._clients if self._is_out(client))

    def _should_hold(self) -> bool:
        return (
            self._verdict() == "INCONCLUSIVE"
            and any(map(self._is_out, self._clients))
            and time.time() < self._input.case.hold_until
        )

    def _is_out(self, client: JudgeClient) -> bool:
        result = self._results.get(client.name)
        return isinstance(result, Fault) and result.reason in faults.OUTAGES

    async def _round(self) -> None:
        """Asks each judge that has yet to be asked, or was out."""
        clients = [c for c in self._clients if c.name not in self._results or self._is_out(c)]
        if self._combine != "fallback":
            await asyncio.gather(*(self._ask(client, patient=True) for client in clients))
            return
        for client in clients:
            await self._ask(client, patient=client is clients[-1])
            if isinstance(self._results[client.name], JudgeResult):
                return

    async def _ask(self, client: JudgeClient, patient: bool) -> None:
        result = await client.ask(self._input, self._log, patient)
        unaffordable = isinstance(result, Fault) and result.reason == faults.OVER_BUDGET
        failed_before = any(
            call.judge == client.name and call.result in faults.CALL_FAULTS
            for call in self._log.calls
        )
        # Running out of budget must not hand a case that a judge failed on to the local checks.
        if not (unaffordable and failed_before):
            self._results[client.name] = result

    def _verdict(self) -> Outcome:
        """A verdict only where no answer from the judges at fault could have changed it."""
        votes = Counter(r.verdict for r in self._results.values() if isinstance(r, JudgeResult))
        size = len(self._clients)
        to_fail, to_pass = {
            "fallback": (1, 1),
            "majority": (size // 2 + 1, size // 2 + 1),
            "unanimous": (size, 1),
        }[self._combine]
        if votes["FAIL"] >= to_fail:
            return "FAIL"
        return "PASS" if votes["PASS"] >= to_pass else "INCONCLUSIVE"

    def _result(self, metrics: JudgeMetrics) -> PanelResult:
        asked = [(c, self._results[c.name]) for c in self._clients if c.name in self._results]
        verdict = self._verdict()
        combined = PanelResult(
            verdict=verdict, reason="judges_split", calls=self._log.calls, cost=self._log.cost
        )
        for client, result in asked:
            combined.reasoning_trace += _trace(client.name, result)
            if isinstance(result, JudgeResult) and client in self._own:
                warning = "ruled on its own model's output; name another judge to avoid that"
                combined.reasoning_trace.append(f"Judge {client.name} {warning}.")
                client.warn("self_review", warning)
                metrics.self_reviews.labels(client.name).inc()
        ruled = (call.model for call in combined.calls if call.result in ("PASS", "FAIL"))
        combined.models = list(dict.fromkeys(filter(None, ruled)))
        results = [result for _, result in asked if isinstance(result, JudgeResult)]
        combined.criteria = {
            name: round(fmean(result.scores[name] for result in results), 2)
            for name in self._input.rubric.dimensions
            if results and name in self._input.rubric.criteria
        }
        failures = [result for _, result in asked if isinstance(result, Fault)]
        if verdict != "INCONCLUSIVE":
            _adopt(combined, [result for result in results if result.verdict == verdict])
        elif failures:
            fault = next((f for f in failures if f.reason != faults.OVER_BUDGET), failures[0])
            combined.reason, combined.issues = fault.reason, fault.issues
            combined.over_budget = fault.reason == faults.OVER_BUDGET
        return combined


def same_model(judge: str, author: str | None) -> bool:
    """Whether two names differ only in provider prefix, case or dated revision."""

    def family(name: str) -> str:
        return _REVISION.sub("", name.rpartition("/")[2].lower())

    return author is not None and family(judge) == family(author)


def _adopt(combined: PanelResult, results: list[JudgeResult]) -> None:
    combined.reason = Counter(result.reason for result in results).most_common(1)[0][0]
    combined.risk = fmean(result.risk for result in results)
    combined.severe = any(result.severe for result in results)
    combined.suggestion = next((r.suggestion for r in results if r.suggestion), None)
    combined.evidence = distinct(span for result in results for span in result.evidence)
    for result in results:
        known = {(i.dimension, i.path, i.start, i.end) for i in combined.issues}
        combined.issues += [
            i for i in result.issues if (i.dimension, i.path, i.start, i.end) not in known
        ]


def _trace(name: str, result: JudgeResult | Fault) -> list[str]:
    if isinstance(result, Fault):
        return [f"Judge {name} gave no ruling ({result.reason}): {result}."]
    scores = ", ".join(f"{dimension} {score:g}" for dimension, score in result.scores.items())
    notes = (f"Judge {name}: {note}" for note in result.notes)
    return [f"Judge {name} ruled {result.verdict} ({scores}).", *notes]
