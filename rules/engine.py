"""Apply a policy's rules to an event."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.metadata import version

import msgspec
from jsonpointer import resolve_pointer
from msgspec import Struct
from msgspec.structs import replace

from remand.rules.check import Finding, Subject, Undecided
from remand.rules.loading import Loader, Rule
from remand.schemas.event import Event, Stage
from remand.schemas.identity import digest
from remand.schemas.readers.earlier_turns import place_in
from remand.schemas.verdict import Issue

MAX_FINDINGS = 20


class RuleReport(Struct):
    """What the rules found. `crashed` lists those that couldn't decide; an issue says why.

    A `send_to_model` rule is a hint, so it is listed as triggered and raises no issue.
    """

    triggered: list[str] = []
    issues: list[Issue] = []
    rejected: bool = False
    flagged: bool = False
    send_to_model: bool = False
    crashed: list[str] = []
    suggestion: str | None = None

    def add_turn(self, event: Event, turn_path: str, found: "RuleReport") -> None:
        """Add the report on the earlier turn at `turn_path`, with its pointers led into `event`."""
        self.triggered += [rule for rule in found.triggered if rule not in self.triggered]
        self.crashed += [rule for rule in found.crashed if rule not in self.crashed]
        self.issues += [
            replace(issue, path=place_in(event, turn_path, issue.path) if issue.path else turn_path)
            for issue in found.issues
        ]
        self.rejected |= found.rejected
        self.flagged |= found.flagged
        self.send_to_model |= found.send_to_model
        _suggest(self, found.suggestion)


class RuleSet:
    """Loaded rules. `fingerprint` changes whenever what they do may have changed."""

    def __init__(self, loader: Loader) -> None:
        self.rules = loader.rules
        self.files = list(dict.fromkeys(loader.files))
        self.ids = [rule.spec.id for rule in self.rules]
        self.agent_patterns = sorted({glob for rule in self.rules for glob in rule.spec.agents})
        self.fingerprint = digest(version("remand"), loader.inputs)
        self._applicable = lru_cache(maxsize=1024)(self._select)

    def apply(self, event: Event, candidate: int | None = None) -> RuleReport:
        """Run every rule for this agent and stage, on the event's output or on one candidate."""
        subject, report = Subject(event, candidate), RuleReport()
        for rule in self._applicable(event.agent, event.stage):
            findings, trouble = run_rule(rule, subject)
            if findings:
                _record(report, rule, findings)
            if trouble:
                report.crashed.append(rule.spec.id)
                problem = f"Rule {rule.spec.id} couldn't decide: {trouble}."
                report.issues.append(Issue("unchecked", problem))
        return report

    def _select(self, agent: str, stage: Stage) -> list[Rule]:
        return [rule for rule in self.rules if applies(rule, agent, stage)]


def load_rules(specs: Sequence[str]) -> RuleSet:
    """The rules in these packs (`builtin:NAME`) and files, or ConfigError with file and line."""
    return RuleSet(Loader(specs))


def applies(rule: Rule, agent: str, stage: Stage) -> bool:
    globs = rule.spec.agents
    return stage in rule.stages and (not globs or any(fnmatchcase(agent, g) for g in globs))


def run_rule(rule: Rule, subject: Subject) -> tuple[list[Finding], str | None]:
    """The rule's distinct findings, and why it stopped short, if it did."""
    findings: list[Finding] = []
    try:
        for finding in rule.check.find(subject) or ():
            if finding not in findings:
                _verify(finding, subject)
                findings.append(finding)
                if len(findings) == MAX_FINDINGS:
                    break
    except Undecided as error:
        return findings, str(error)
    except Exception as error:
        # The message is left out, as it may quote reviewed text.
        return findings, f"it raised {type(error).__name__}"
    return findings, None


def _verify(finding: Finding, subject: Subject) -> None:
    """Hold anyone's check to the promise that an issue points at real text."""
    if not isinstance(finding, Finding) or not isinstance(finding.description, str):
        raise Undecided("it gave something other than a Finding")
    _, path, start, end = finding
    if path is None and start is None and end is None:
        return
    if path == subject.path:
        target = subject.value
    else:
        target = resolve_pointer(subject.shared(_as_json), path or "", msgspec.UNSET)
    spanned = isinstance(target, str) and isinstance(start, int) and isinstance(end, int)
    if target is msgspec.UNSET or not (
        (start is None and end is None)
        or (spanned and 0 <= (start or 0) <= (end or 0) <= len(target))
    ):
        raise Undecided("it pointed at text that the event doesn't have")


def _as_json(subject: Subject) -> object:
    return msgspec.to_builtins(subject.event)


def _record(report: RuleReport, rule: Rule, findings: list[Finding]) -> None:
    report.triggered.append(rule.spec.id)
    if rule.action == "send_to_model":
        report.send_to_model = True
        return
    if rule.action == "reject":
        report.rejected = True
    else:
        report.flagged = True
    dimension = rule.spec.dimension or rule.check.dimension
    issues = [Issue(dimension, *finding) for finding in findings]
    report.issues += [issue for issue in issues if issue not in report.issues]
    _suggest(report, rule.spec.suggestion or rule.check.suggestion)


def _suggest(report: RuleReport, suggestion: str | None) -> None:
    if suggestion and suggestion not in (report.suggestion or ""):
        report.suggestion = f"{report.suggestion or ''} {suggestion}".strip()
