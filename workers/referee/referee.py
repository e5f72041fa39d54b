"""The referee: turns an escalation into a verdict."""

from msgspec.structs import replace
from prometheus_client import CollectorRegistry

from remand.schemas.config.policy import Policy
from remand.schemas.errors import ConfigError
from remand.schemas.escalation import Escalation
from remand.schemas.times import parse_time
from remand.schemas.verdict import CandidateVerdict, Verdict
from remand.workers.policies import PolicyBook
from remand.workers.referee import judge_step, summing_up, truth_step
from remand.workers.referee.conflicts.dispute import Dispute
from remand.workers.referee.conflicts.strategies import arbitrate
from remand.workers.referee.cpu import CpuThread
from remand.workers.referee.effects import apply_assessment, apply_findings
from remand.workers.referee.graph_step import align_claims
from remand.workers.referee.graphs.loading import parser_problem
from remand.workers.referee.judges.bench import Benches
from remand.workers.referee.known_errors import known_error
from remand.workers.referee.matter import Matter
from remand.workers.referee.ruling import Ruling
from remand.workers.referee.truth import TruthSources, load_function
from remand.workers.verdicts import close_verdict, open_verdict


class Referee:
    """Use it from one event loop. A policy that it can't serve raises ConfigError at once."""

    def __init__(self, policies: PolicyBook, registry: CollectorRegistry | None = None) -> None:
        self._policies = policies
        self._benches = Benches(policies.config, registry)
        self._truth = TruthSources()
        self._cpu = CpuThread()
        policies.require(self._check)

    async def decide(self, escalation: Escalation, hold: bool = False) -> Verdict:
        """With `hold`, an outage is waited out until the escalation is `hold_s` old."""
        matter = self._open(escalation, hold)
        settings, laya = matter.policy.settings.referee, escalation.laya

        await self._check_locally(matter)
        if settings.truth_source:
            await truth_step.settle_disputed(matter, self._truth)
        if settings.judges and self._wants_judges(matter):
            await judge_step.hear(matter, self._benches, self._cpu, self._truth)
        if settings.truth_source:
            result = await self._standing(matter)
            if self._should_confirm(matter, result, settings.truth_source.ask_above):
                await truth_step.confirm_pass(matter, self._truth, result.top)
        summing_up.leave_unsettled_open(matter)
        if matter.is_spot_check and self._pass_may_stand(matter):
            summing_up.let_pass_stand(matter)

        summing_up.sum_up(matter, await self._standing(matter))
        received_s = parse_time(laya.received_at or escalation.escalated_at)
        return close_verdict(matter.verdict, escalation.event, received_s)

    async def aclose(self) -> None:
        self._cpu.close()
        await self._benches.aclose()
        await self._truth.aclose()

    def _check(self, policy: Policy) -> None:
        settings = policy.referee
        self._benches.check(settings)
        if settings.graphs.parser != "auto" and (problem := parser_problem(settings.graphs)):
            raise ConfigError(f"referee.graphs.parser is {settings.graphs.parser}, but {problem}")
        if settings.truth_source and settings.truth_source.function:
            load_function(settings.truth_source.function)

    def _open(self, escalation: Escalation, hold: bool) -> Matter:
        event, laya = escalation.event, escalation.laya
        policy = self._policies.named(event.agent, escalation.policy_name)
        settings = policy.settings.referee
        verdict = open_verdict(event, policy, escalation.origin)
        verdict.verdict_id, verdict.tier = escalation.verdict_id, "referee"
        verdict.flagged, verdict.models = laya.flagged, list(laya.models)
        verdict.triggered_rules, verdict.issues = list(laya.triggered_rules), list(laya.issues)
        verdict.reasoning_trace = [*laya.reasoning_trace, f"Escalated as {laya.reason}."]
        if escalation.policy_version != policy.version:
            verdict.laya_policy_version = escalation.policy_version
        if entry := known_error(event.query, settings.known_errors):
            verdict.flagged = True
            note = f'The query resembles a known shared error: "{entry.query}" {entry.note}'
            verdict.reasoning_trace.append(note.strip())

        verdict.candidates = [
            replace(laya.candidates[index])
            if index < len(laya.candidates)
            else CandidateVerdict(model=rival.model, verdict="PASS", reason="rules_only")
            for index, rival in enumerate(event.candidates)
        ]
        rulings = [_after_rules(index, rival) for index, rival in enumerate(verdict.candidates)]
        if rulings and event.output is not None:
            verdict.unreviewed = ["/output"]
        rulings = rulings or [Ruling(candidate=None)]
        # A request and a tool's result advise nobody, so the strategies have nothing to read.
        is_answer = event.stage == "output" or bool(event.candidates)
        standing = [ruling.candidate for ruling in rulings if is_answer and not ruling.final]
        return Matter(
            escalation=escalation,
            policy=policy,
            verdict=verdict,
            hold_until=parse_time(escalation.escalated_at) + settings.hold_s if hold else 0.0,
            rulings=rulings,
            dispute=Dispute(event, standing, settings),
        )

    async def _check_locally(self, matter: Matter) -> None:
        """Each step is a job of its own on the CPU thread, so a cancelled case stops after one."""
        event, scorer = matter.event, matter.policy.scorer
        threshold = matter.policy.settings.laya.threshold
        if scorer and scorer.applies(event):
            # Claims that were scored under other weights would carry those weights' risks.
            laya = matter.escalation.laya
            is_same = matter.verdict.laya_policy_version is None and laya.models == scorer.models
            earlier = laya.claims if is_same else []
            for ruling in matter.open_rulings:
                assessment = await self._cpu.run(scorer.rescore, event, ruling.candidate, earlier)
                if assessment:
                    apply_assessment(ruling, assessment, threshold)
                    matter.name_models(scorer.models)
        if matter.is_quick:
            _run_strategies(matter)
        else:
            await self._cpu.run(_run_strategies, matter)
        await align_claims(matter, self._cpu)

    async def _standing(self, matter: Matter) -> summing_up.Standing:
        if matter.event.candidates and not matter.is_quick:
            return await self._cpu.run(summing_up.standing, matter)
        return summing_up.standing(matter)

    @staticmethod
    def _wants_judges(matter: Matter) -> bool:
        """Laya was sure of a case that it sent for the local checks, so their assent settles it."""
        laya, rulings = matter.escalation.laya, matter.open_rulings
        if laya.reason == "local_checks" and not matter.is_sampled:
            return any(ruling.verdict != laya.verdict for ruling in rulings)
        return bool(rulings)

    @staticmethod
    def _should_confirm(matter: Matter, result: summing_up.Standing, ask_above: float) -> bool:
        """A PASS that is unanimous or very confident, or that nothing else could check."""
        top, rulings = result.top, matter.rulings
        if top.verdict != "PASS" or top.reason == "confirmed":
            return False
        is_unanimous = len(rulings) > 1 and all(ruling.verdict == "PASS" for ruling in rulings)
        return is_unanimous or not top.checked or result.confidence > ask_above

    @staticmethod
    def _pass_may_stand(matter: Matter) -> bool:
        """A fault leaves Laya's pass standing, unless it failed the checks that it came for."""
        ruling = matter.rulings[0]
        if ruling.verdict != "INCONCLUSIVE":
            return False
        if matter.escalation.laya.reason == "spot_check":
            return True
        return not ruling.final and not matter.is_faulted(ruling)


def _run_strategies(matter: Matter) -> None:
    matter.findings = arbitrate(matter.dispute)
    for ruling in matter.open_rulings:
        apply_findings(ruling, matter.findings, matter.event, matter.policy.settings.laya.threshold)


def _after_rules(index: int, rival: CandidateVerdict) -> Ruling:
    if rival.verdict == "PASS":
        return Ruling(candidate=index)
    return Ruling(candidate=index, verdict=rival.verdict, reason=rival.reason, final=True)
