"""The local checks, as tools that an agent judge can run on the text of a claim."""

from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from remand.schemas.event import Event
from remand.workers.review.checks.check import Finding, Remark
from remand.workers.review.checks.conflicts import logical, safety, temporal, terminology
from remand.workers.review.checks.graphs.loading import parser_problem
from remand.workers.review.checks.truth.check import ask
from remand.workers.review.checks.truth.source import TruthFault, TruthSources
from remand.workers.review.document.document import Document
from remand.workers.review.document.sentences import MAX_SENTENCE
from remand.workers.review.judges.request import JudgeTool, ToolResult
from remand.workers.review.referee.case import Case

Strategy = Callable[[Document], Iterable[Finding]]

_STRATEGIES: dict[str, tuple[Strategy, str]] = {
    "timestamps": (temporal.find, "Whether the claim rests on an outdated source or edition."),
    "clause_conditions": (
        logical.find,
        "Whether a yes or no follows from the sources' conditions and the query's facts.",
    ),
    "glossary": (
        terminology.find,
        "Whether the claim and the sources use two names for one thing.",
    ),
    "safety_bounds": (safety.find, "Whether the claim advises an amount outside the safe bounds."),
}
_FINDINGS = {"fails": "refutes", "clears": "supports"}
_NEAR_ENOUGH = 0.4
_WHOLLY_ALIGNED = 0.95


class JudgeTools:
    """`event` is the one that the judge sees, so what is masked there is masked in every result."""

    def __init__(self, case: Case, event: Event, truth: TruthSources) -> None:
        self._case, self._event, self._cpu, self._truth = case, event, case.cpu, truth
        self._settings = case.policy.settings.referee

    def tools(self) -> list[JudgeTool]:
        tools = [
            JudgeTool(name=name, description=description, run=partial(self._run, strategy))
            for name, (strategy, description) in _STRATEGIES.items()
        ]
        aligns = (
            "How the claim's roles, polarity, amounts, times and modality differ from the source."
        )
        asks = "What the operator's authority on facts says of the claim."
        return [
            JudgeTool(name="graph_alignment", description=aligns, run=self._align),
            *tools,
            JudgeTool(name="truth_source", description=asks, run=self._ask),
        ]

    def _document(self, claim: str) -> Document:
        event = replace(self._event, stage="output", output=claim[:MAX_SENTENCE])
        return Document(event, [None], self._settings)

    async def _run(self, strategy: Strategy, claim: str) -> ToolResult:
        findings = await self._cpu.run(lambda: list(strategy(self._document(claim))))
        if not findings:
            return _unknown("This check finds nothing to say about the claim.")
        finding = min(findings, key=lambda found: found.effect != "fails")
        return ToolResult(
            finding=_FINDINGS.get(finding.effect, "unknown"), explanation=finding.told
        )

    def _nearest_passage(self, claim: str) -> tuple[str, str] | None:
        document = self._document(claim)
        for sentence in document.claims:
            for passage in document.passage_index.covering(sentence.frame, _NEAR_ENOUGH):
                return sentence.text, passage.text
        return None

    async def _align(self, claim: str) -> ToolResult:
        from remand.workers.review.checks.graphs.comparer import compare_texts
        from remand.workers.review.checks.graphs.parser import ParserUnavailable

        settings = self._settings.graphs
        if settings.parser == "none" or parser_problem(settings):
            return _unknown("No parser is available.")
        if not (pair := await self._cpu.run(self._nearest_passage, claim)):
            return _unknown("No sentence of the sources is on this subject.")
        try:
            name, (comparison,) = await compare_texts(
                [pair], settings, self._cpu, query=self._event.query or ""
            )
        except ParserUnavailable:
            return _unknown("The parser failed.")
        self._case.add([Remark(model=name)])
        if comparison is None:
            return _unknown("The sentences could not be aligned.")
        if named := [d.description for d in comparison.differences if d.kind != "role"]:
            explanation = f'Against "{pair[1]}": {"; ".join(named)}.'
            return ToolResult(finding="refutes", explanation=explanation)
        explanation = f'{comparison.overlap:.0%} of the claim aligns with "{pair[1]}".'
        finding = "supports" if comparison.overlap >= _WHOLLY_ALIGNED else "unknown"
        return ToolResult(finding=finding, explanation=explanation)

    async def _ask(self, claim: str) -> ToolResult:
        try:
            answer = await ask(self._case, self._truth, claim)
        except TruthFault:
            return _unknown("The truth source could not be asked.")
        return ToolResult(finding=answer.finding, explanation=answer.explanation)


def _unknown(explanation: str) -> ToolResult:
    return ToolResult(finding="unknown", explanation=explanation)
