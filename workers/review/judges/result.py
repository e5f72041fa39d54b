"""From a chat model's reply to a result that rests on real text."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from remand.schemas.escalation import ScoredClaim
from remand.schemas.verdict import EvidenceSpan, Issue, Outcome
from remand.workers.review.document.sentences import overlaps
from remand.workers.review.evidence import distinct
from remand.workers.review.judges.faults import INCOMPLETE, INVENTED_QUOTE, MALFORMED, Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.prompt import CONFLICTS, FINDINGS
from remand.workers.review.judges.quotes import Quotes
from remand.workers.review.judges.reply import Reply, as_reply, find_result

SEVERE_SCORE = 2
_SOUND_SCORE = 4
DEFECTS = {
    "contradicted": "The sources contradict this.",
    "unsupported": "The sources do not say this.",
}
_DOUBTS = {"unknown", "unsure", "idk", "don't_know", "cannot_tell", "not_supported", "neutral"}
_MAX_ISSUES = 50
_MAX_TEXT = 2000
# A chat model gives no probability. These rank its results by their lowest score, 1 to 5.
_RISKS = {"PASS": (0.5, 0.5, 0.35, 0.15, 0.05), "FAIL": (0.98, 0.92, 0.8, 0.7, 0.7)}


class JudgeResult(Struct, kw_only=True):
    """One judge's PASS or FAIL."""

    verdict: Outcome
    reason: str
    risk: float
    scores: dict[str, float]
    severe: bool = False
    issues: list[Issue] = []
    evidence: list[EvidenceSpan] = []
    suggestion: str | None = None
    notes: list[str] = []
    dropped_quotes: int = 0


def read_result(text: str, judge_input: JudgeInput) -> JudgeResult:
    """The result in a reply. Raises Fault where there is none that can stand."""
    quotes = Quotes(judge_input)
    value, spelling = find_result(text)
    if spelling != text.strip() and quotes.place(spelling):
        raise Fault(MALFORMED, "the reply only repeats a ruling from the text under review")
    reply = as_reply(value)
    dimensions = judge_input.rubric.deciding
    all_scores = _scores(reply, judge_input)
    scores = {name: all_scores[name] for name in dimensions}
    reply = _without_recorded(reply, judge_input, all_scores)
    findings = _findings(reply, judge_input)
    issues, evidence, dropped = _checked_issues(reply, judge_input, quotes)
    critical = {name for name, dimension in dimensions.items() if dimension.critical}
    raised = {_dimension_name(issue.dimension, judge_input) for issue in reply.issues or ()}
    lowest = min(scores.values())
    defects = {name: finding for name, finding in findings.items() if finding in DEFECTS}
    unchecked = [run for name, run in judge_input.claims.items() if name not in findings]
    notes = [reply.reasoning[:_MAX_TEXT]] if reply.reasoning else []
    if reply.conflict in CONFLICTS:
        notes.append(f"Kind of conflict: {reply.conflict}.")
    if dropped:
        notes.append(f"Dropped {dropped} issue(s) whose quote is not in the text.")

    objects = not reply.passed or lowest <= SEVERE_SCORE or bool(defects)
    upheld = {issue.dimension for issue in issues}
    failed = objects or bool(raised & critical)
    if failed and dropped and not (issues if objects else upheld & critical):
        raise Fault(INVENTED_QUOTE, "the ruling rests on quotes that are not in the text")
    if not failed and unchecked:
        raise Fault(
            INCOMPLETE,
            f"{len(unchecked)} of {len(judge_input.claims)} claims were not ruled on",
            issues=[
                claim_issue(run, "unchecked", "The judge did not rule on this.")
                for run in unchecked
            ],
        )
    if failed:
        for name, finding in defects.items():
            if not any(
                overlaps(issue, claim) for claim in judge_input.claims[name] for issue in issues
            ):
                issues.append(claim_issue(judge_input.claims[name], "accuracy", DEFECTS[finding]))
                evidence += claim_evidence(judge_input, [name])
        if not issues and lowest == 5:
            raise Fault(MALFORMED, "the judge failed it with full marks and named no fault")
        issues += [
            score_issue(judge_input, name, score)
            for name, score in scores.items()
            if name not in {issue.dimension for issue in issues}
            and (score <= SEVERE_SCORE or (not issues and score == lowest))
        ]
        if unchecked:
            notes.append(f"{len(unchecked)} of {len(judge_input.claims)} claims were not ruled on.")
    else:
        evidence += claim_evidence(judge_input, (n for n in findings if findings[n] == "supported"))
    verdict: Outcome = "FAIL" if failed else "PASS"
    return JudgeResult(
        verdict=verdict,
        reason=reason_for(verdict, findings.values(), issues),
        risk=_RISKS[verdict][int(lowest) - 1],
        scores=all_scores,
        severe=lowest <= SEVERE_SCORE,
        issues=issues,
        evidence=distinct(evidence),
        suggestion=(reply.suggestion or "").strip()[:_MAX_TEXT] or None,
        notes=notes,
        dropped_quotes=dropped,
    )


def reason_for(verdict: Outcome, findings: Iterable[str], issues: list[Issue]) -> str:
    found = set(findings)
    if verdict == "PASS":
        return "supported" if "supported" in found else "judge_passed"
    if any(issue.dimension == "safety" for issue in issues):
        return "unsafe"
    return next((finding for finding in DEFECTS if finding in found), "judge_failed")


def claim_issue(run: list[ScoredClaim], dimension: str, description: str) -> Issue:
    first = run[0]
    end = max(claim.end for claim in run if claim.path == first.path)
    return Issue(dimension, description, first.path, first.start, end)


def score_issue(judge_input: JudgeInput, name: str, score: float) -> Issue:
    anchor = judge_input.rubric.dimensions[name].anchors[round(score) - 1]
    return Issue(name, f"Scored {round(score)} of 5: {anchor}.")


def claim_evidence(judge_input: JudgeInput, names: Iterable[str]) -> list[EvidenceSpan]:
    """The passages that Laya matched with these claims."""
    return [span for name in names for claim in judge_input.claims[name] for span in claim.evidence]


def _scores(reply: Reply, judge_input: JudgeInput) -> dict[str, float]:
    given = {_dimension_name(name, judge_input): score for name, score in reply.scores.items()}
    for name in judge_input.rubric.dimensions:
        if not 1 <= given.get(name, 0) <= 5:
            raise Fault(MALFORMED, f"the reply has no score from 1 to 5 for {name}")
    return {name: given[name] for name in judge_input.rubric.dimensions}


def _without_recorded(reply: Reply, judge_input: JudgeInput, scores: dict[str, float]) -> Reply:
    """The reply, less its objections under dimensions that may not fail an output.

    A judge is told to leave those out of `pass`, and does not always. Where they are its only
    ground, the output passes.
    """
    deciding, given = judge_input.rubric.deciding, reply.issues or []
    recorded = scores.keys() - deciding.keys()
    issues = [i for i in given if _dimension_name(i.dimension, judge_input) not in recorded]
    objects = len(issues) < len(given) or any(scores[name] < _SOUND_SCORE for name in recorded)
    if not objects:
        return reply
    otherwise_sound = not issues and all(scores[name] >= _SOUND_SCORE for name in deciding)
    return replace(reply, issues=issues, passed=reply.passed or otherwise_sound)


def _findings(reply: Reply, judge_input: JudgeInput) -> dict[str, str]:
    findings = {}
    for name, given in dict(reply.claims or {}).items():
        finding = _word(given or "")
        finding = "unsupported" if finding in _DOUBTS else finding
        if name in judge_input.claims and finding in FINDINGS:
            findings[name] = finding
    return findings


def _checked_issues(
    reply: Reply, judge_input: JudgeInput, quotes: Quotes
) -> tuple[list[Issue], list[EvidenceSpan], int]:
    """The issues whose quotes are all real, their evidence, and the number of the others."""
    issues, evidence, dropped = [], [], 0
    for reported in (reply.issues or [])[:_MAX_ISSUES]:
        quote, cited = (reported.quote or "").strip(), (reported.source_quote or "").strip()
        place = quotes.place(quote) if quote else None
        span = quotes.evidence(cited) if cited else None
        if (quote and not place) or (cited and not span and not quotes.in_context(cited)):
            dropped += 1
            continue
        dimension = _dimension_name(reported.dimension, judge_input)
        issues.append(Issue(dimension, reported.description[:_MAX_TEXT], *(place or ())))
        if span:
            evidence.append(span)
    return issues, evidence, dropped


def _dimension_name(given: str, judge_input: JudgeInput) -> str:
    """The rubric's own spelling. Any other name could carry reviewed text into metric labels."""
    if given in judge_input.rubric.dimensions:
        return given
    return next(
        (name for name in judge_input.rubric.dimensions if _word(name) == _word(given)), "other"
    )


def _word(text: str) -> str:
    return "_".join(text.lower().split())
