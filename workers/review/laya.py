"""Laya's cascade: rules, then the cache, then the scorer. What it can't settle it escalates."""

import time
from collections.abc import Callable

from msgspec import Struct

from remand.rules.engine import RuleReport
from remand.rules.text.relative_dates import RELATIVE_DAY
from remand.schemas.config.policy import SamplingSettings
from remand.schemas.escalation import Escalation, LayaOpinion
from remand.schemas.event import Event
from remand.schemas.identity import fraction
from remand.schemas.times import format_time
from remand.schemas.verdict import CandidateVerdict, Origin, Outcome, Sampling, Verdict
from remand.workers.review.cache.entry import adopt
from remand.workers.review.cache.verdict_cache import VerdictCache
from remand.workers.review.checks.registry import Checks
from remand.workers.review.confidence import confidence
from remand.workers.review.document.document import Document
from remand.workers.review.masking import as_requested
from remand.workers.review.policies import ActivePolicy, Policies
from remand.workers.review.scoring.assessment import Assessment, lacks_its_evidence
from remand.workers.review.verdicts import close_verdict, open_verdict

SamplingRate = Callable[[str, SamplingSettings], float]

_RULES_ONLY_CONFIDENCE = confidence("PASS", None, backed=False)


class Pending(Struct, gc=False):
    """An event that is part of the way through the cascade. The rules see it `as_sent`.

    A worker sets `size_bytes` and `is_urgent`, which place the case in the queue for the model.
    """

    event: Event
    as_sent: Event
    policy: ActivePolicy
    verdict: Verdict
    received_s: float
    document: Document
    ends_at_rules: bool = False
    send_to_model: bool = False
    assessment: Assessment | None = None
    size_bytes: int = 0
    is_urgent: bool = False


class Laya:
    """`admit` is quick. It leaves model work to `examine`, which may run on another thread."""

    def __init__(
        self,
        policies: Policies,
        cache: VerdictCache | None = None,
        sampling_rate: SamplingRate = lambda agent, settings: settings.rate,
    ) -> None:
        self._policies = policies
        self._cache = cache
        self._checks = Checks()
        self._sampling_rate = sampling_rate

    def review(self, event: Event, origin: Origin | None = None) -> Verdict | Escalation:
        step = self.admit(event, origin, time.time())
        return self.examine(step) if isinstance(step, Pending) else step

    def admit(
        self, event: Event, origin: Origin | None, received_s: float
    ) -> Verdict | Escalation | Pending:
        return self.route(self.apply_rules(self.open(event, origin, received_s)))

    def open(self, event: Event, origin: Origin | None, received_s: float) -> Pending:
        policy = self._policies.choose(event)
        verdict = open_verdict(event, policy, origin)
        document = Document(as_requested(event, policy), settings=policy.settings.referee)
        return Pending(document.event, event, policy, verdict, received_s, document)

    def apply_rules(self, case: Pending) -> Pending:
        event = case.as_sent
        if not event.candidates or event.output is not None or event.tool_calls:
            report = case.policy.rules.apply(event)
            if event.turns == "all":
                for path, turn in case.document.earlier:
                    report.add_turn(event, path, case.policy.rules.apply(turn.event))
            if report.triggered or report.crashed:
                _note_rules(case.verdict, report)
                case.ends_at_rules = report.rejected or bool(report.crashed)
                case.send_to_model = report.send_to_model
        return case

    def route(self, case: Pending) -> Verdict | Escalation | Pending:
        """The outcome, or the case itself if it needs a model."""
        event, policy, verdict = case.as_sent, case.policy, case.verdict
        if case.ends_at_rules:
            return close_verdict(verdict, event, policy, case.received_s)
        if self._cache and _hash_covers(event) and (cached := self._cache.lookup(verdict)):
            return self._reuse(case, cached)
        if event.candidates:
            return self._escalate_candidates(case)
        if policy.scorer and policy.scorer.applies(event):
            return case
        return self._decide(case)

    def examine(self, case: Pending) -> Verdict | Escalation:
        verdict, scorer = case.verdict, case.policy.scorer
        cache = self._cache if _hash_covers(case.event) else None
        if cache and (cached := cache.lookup_similar(verdict, case.event)):
            return self._reuse(case, cached)
        if scorer and (assessment := scorer.score(case.document)):
            case.assessment = assessment
            verdict.tier, verdict.risk, verdict.models = (
                "laya",
                assessment.risk,
                scorer.models + assessment.models,
            )
            verdict.unreviewed = list(dict.fromkeys([*verdict.unreviewed, *assessment.unreviewed]))
            read = sum(claim.read for claim in assessment.claims)
            verdict.reasoning_trace.append(
                f"Laya gave risk {assessment.risk:.2f}. "
                f"Claims scored: {len(assessment.claims)}; read by its encoder: {read}."
            )
        return self._decide(case)

    def _decide(self, case: Pending) -> Verdict | Escalation:
        verdict, assessment, settings = case.verdict, case.assessment, case.policy.settings
        leaning = assessment.outcome(settings.laya, last_look=False) if assessment else "PASS"
        if assessment is None and case.policy.scorer and lacks_its_evidence(case.event):
            leaning = "INCONCLUSIVE"

        if settings.judge_all:
            # Every pass is checked, which makes it a sample with probability 1.
            sampling = Sampling(1.0, status="pending") if leaning == "PASS" else None
            return self._escalate(case, "judge_all", leaning, sampling)
        # A FAIL that rests on the model's score alone is worth a judge's look.
        is_unproven = leaning == "FAIL" and assessment and not assessment.is_pointed
        if leaning == "INCONCLUSIVE" or (is_unproven and settings.referee.judges):
            return self._escalate(case, "uncertain", leaning)
        if assessment is None and case.send_to_model:
            return self._escalate(case, "send_to_model", "INCONCLUSIVE")
        if self._checks.any_applies(case.document, scored=assessment is not None):
            sampling = self._draw(case) if leaning == "PASS" else None
            return self._escalate(case, "local_checks", leaning, sampling)

        verdict.verdict = leaning
        if assessment is None:
            verdict.reason = "rules_only"
            verdict.reasoning_trace.append("No rule rejected it, and no model looked at it.")
            verdict.confidence_score = _RULES_ONLY_CONFIDENCE
            return self._release(case)
        if leaning == "PASS":
            verdict.reason, verdict.evidence_spans = assessment.passed_as, assessment.support
        else:
            verdict.reason, verdict.evidence_spans = assessment.finding, assessment.evidence
            verdict.issues = [*verdict.issues, *assessment.issues]
            verdict.suggestion = assessment.suggestion
        backed = bool(verdict.evidence_spans)
        verdict.confidence_score = confidence(leaning, verdict.risk, backed=backed)
        return self._release(case)

    def _reuse(self, case: Pending, cached: Verdict) -> Verdict | Escalation:
        adopt(case.verdict, cached, case.event)
        # A spot check must not overrule a person, nor see candidates without their rule reports.
        if cached.tier == "human" or case.event.candidates:
            return close_verdict(case.verdict, case.event, case.policy, case.received_s)
        return self._release(case)

    def _release(self, case: Pending) -> Verdict | Escalation:
        """Close the verdict, unless it is a pass that is drawn for a spot check."""
        verdict, settings = case.verdict, case.policy.settings
        if verdict.verdict == "PASS":
            verdict.sampling = sampling = self._draw(case)
            if sampling.status == "pending":
                if settings.referee.judges or verdict.risk is not None:
                    return self._escalate(case, "spot_check", "PASS", sampling)
                # The referee would have nothing to check it with, but a person can still look.
                sampling.status = "unchecked"
        return close_verdict(verdict, case.event, case.policy, case.received_s)

    def _draw(self, case: Pending) -> Sampling:
        """By hash and blind to risk, so samples are repeatable and nest across rates."""
        verdict, settings = case.verdict, case.policy.settings
        rate = self._sampling_rate(verdict.agent, settings.sampling)
        if settings.referee.rubrics:
            rate = max(rate, settings.referee.criteria_rate(case.event))
        drawn = fraction("sampling", verdict.verdict_id) < rate
        return Sampling(rate, status="pending" if drawn else "not_sampled")

    def _escalate_candidates(self, case: Pending) -> Escalation:
        verdict, candidates = case.verdict, []
        for index, candidate in enumerate(case.event.candidates):
            report = case.policy.rules.apply(case.event, index)
            outcome, reason = _rule_outcome(report)
            verdict.flagged |= report.flagged or bool(report.crashed)
            candidates.append(
                CandidateVerdict(
                    model=candidate.model,
                    verdict=outcome,
                    reason=reason,
                    triggered_rules=report.triggered,
                    crashed_rules=report.crashed,
                    issues=report.issues,
                )
            )
        escalation = self._escalate(case, "rivals", "INCONCLUSIVE")
        escalation.laya.candidates = candidates
        return escalation

    def _escalate(
        self, case: Pending, reason: str, leaning: Outcome, sampling: Sampling | None = None
    ) -> Escalation:
        verdict = case.verdict
        return Escalation(
            verdict_id=verdict.verdict_id,
            event=case.event,
            origin=verdict.origin,
            policy_name=verdict.policy_name,
            policy_version=verdict.policy_version,
            sampling=sampling,
            escalated_at=format_time(time.time()),
            laya=LayaOpinion(
                verdict=leaning,
                reason=reason,
                risk=verdict.risk,
                flagged=verdict.flagged,
                triggered_rules=verdict.triggered_rules,
                issues=verdict.issues,
                claims=case.assessment.claims if case.assessment else [],
                models=verdict.models,
                reasoning_trace=verdict.reasoning_trace,
                received_at=format_time(case.received_s),
            ),
        )


def _hash_covers(event: Event) -> bool:
    """The hash leaves out what went unread, and the time that says what "tomorrow" means."""
    is_dated = event.timestamp and RELATIVE_DAY.search(f"{event.query} {event.output}")
    return not is_dated and not event.partial


def _rule_outcome(report: RuleReport) -> tuple[Outcome, str]:
    if report.rejected:
        return "FAIL", "rule"
    return ("INCONCLUSIVE", "check_error") if report.crashed else ("PASS", "rules_only")


def _note_rules(verdict: Verdict, report: RuleReport) -> None:
    verdict.triggered_rules, verdict.issues = report.triggered, report.issues
    verdict.crashed_rules = report.crashed
    verdict.flagged = report.flagged
    if report.triggered:
        verdict.reasoning_trace.append(f"Rules triggered: {', '.join(report.triggered)}.")
    if report.crashed:
        verdict.reasoning_trace.append(f"Rules that crashed: {', '.join(report.crashed)}.")
    if report.rejected or report.crashed:
        verdict.verdict, verdict.reason = _rule_outcome(report)
        verdict.flagged |= not report.rejected
        verdict.suggestion = report.suggestion
        verdict.confidence_score = confidence(verdict.verdict, None, backed=True)
