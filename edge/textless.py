"""What `edge.keep_text_on_device` rests on: no text in verdicts, and none in calls."""

import re

from remand.schemas.config.policy import Policy
from remand.schemas.errors import ConfigError
from remand.schemas.verdict import CandidateVerdict, Conflict, Issue, Verdict

# Fields are named to be kept, not to be dropped, so that a new field stays on the device.
_KEPT = (
    *("schema_version", "verdict_id", "event_id", "agent", "revision", "content_hash"),
    *("verdict", "reason", "degraded", "flagged", "severe", "shadow", "tier", "cached"),
    *("risk", "confidence_score", "triggered_rules", "crashed_rules", "winner", "sampling", "cost"),
    *("policy_name", "policy_version", "laya_policy_version", "models"),
    *("latency_ms", "timestamp", "origin"),
    *("trace_id", "conversation_id", "root_id", "parent_id", "attempt"),
)
# Deeper than this, a pointer is made of the output's own keys.
_PLAIN_PATH = re.compile(r"(/candidates/\d+)?(/(output|query|(tool_calls|sources)/\d+))?")
_WITHHELD = "The text was kept on the device."


def require_local_referee(policy: Policy) -> None:
    """Refuse a policy under which the device's own referee would send text anywhere."""
    referee = policy.referee
    calls = {
        "judges": referee.judges,
        "truth_source.url": referee.truth_source and referee.truth_source.url,
        "graphs.parser": referee.graphs.parser == "chat",
    }
    for setting, used in calls.items():
        if used:
            raise ConfigError(
                f"referee.{setting} would send reviewed text away, which "
                "edge.keep_text_on_device forbids: remove one of the two"
            )


def without_text(verdict: Verdict) -> Verdict:
    """Its outcome, codes, numbers and ids. No event, evidence, suggestion or explanation."""
    return Verdict(
        **{name: getattr(verdict, name) for name in _KEPT},
        issues=[_issue(issue) for issue in verdict.issues],
        unreviewed=[_plain(path) for path in verdict.unreviewed],
        candidates=[
            CandidateVerdict(
                model=candidate.model,
                verdict=candidate.verdict,
                reason=candidate.reason,
                risk=candidate.risk,
                triggered_rules=candidate.triggered_rules,
                crashed_rules=candidate.crashed_rules,
                issues=[_issue(issue) for issue in candidate.issues],
            )
            for candidate in verdict.candidates
        ],
        conflicts=[Conflict(type=c.type, candidates=c.candidates) for c in verdict.conflicts],
        reasoning_trace=[_WITHHELD],
    )


def _issue(issue: Issue) -> Issue:
    path = _plain(issue.path) if issue.path else None
    if path != issue.path:
        return Issue(issue.dimension, _WITHHELD, path)
    return Issue(issue.dimension, _WITHHELD, path, issue.start, issue.end)


def _plain(path: str) -> str:
    found = _PLAIN_PATH.match(path)
    return found[0] if found else ""
