"""Codes and figures in plain words, for the console and for `remand report`."""

from datetime import UTC, datetime

from remand.schemas.times import DAY_S, HOUR_S
from remand.schemas.verdict import Verdict
from remand.workers.audit.trends.attribution import Factor
from remand.workers.audit.trends.overview import Trend
from remand.workers.audit.trends.period import Period
from remand.workers.store.causes import SETTINGS, Cause
from remand.workers.store.rows import basis_of

REASONS = {
    "supported": "Backed by its evidence",
    "no_claims": "Nothing to check",
    "rules_only": "Broke no rule",
    "confirmed": "Confirmed by your truth source",
    "judge_passed": "Passed by the judge",
    "rule": "Broke a rule",
    "unsupported": "Not in its evidence",
    "contradicted": "Contradicts its evidence",
    "outdated": "Out of date",
    "illogical": "Faulty reasoning",
    "unsafe": "Unsafe",
    "systemic_error": "Your truth source disagrees",
    "classifier": "Failed by your classifier",
    "judge_failed": "Failed by the judge",
    "false_success": "Claimed success after an error",
    "action_not_taken": "Claimed an action never taken",
    "invented_argument": "Made up an argument",
    "over_limit": "Went above a limit",
    "repeated_write": "Repeated a completed action",
    "tool_loop": "Stuck in a loop of calls",
    "undeclared_tool": "Called a tool it doesn't have",
    "followed_injection": "Obeyed a planted instruction",
    "uncertain": "Too doubtful to call",
    "unverifiable": "Nothing to check it against",
    "unresolved_conflict": "The answers disagree",
    "check_error": "A rule crashed",
    "truth_source_error": "Your truth source didn't answer",
    "judges_split": "The judges disagree",
    "judge_unsure": "The judge was unsure",
    "judge_timeout": "The judge took too long",
    "judge_unavailable": "The judge was down",
    "judge_rate_limited": "The judge was too busy",
    "human_ruling": "A person's label",
}
BASES = {
    "rules": "the rules",
    "laya": "the fast model",
    "local_checks": "local checks",
    "judge": "the judge",
    "people": "people",
}
_CAUSES = {
    "reason": "have the reason “{}”",
    "rule": "break the rule {}",
    "tool": "involve the tool {}",
    "source": "cite {}",
    "chunk": "cite {}",
    "model": "were written by the model {}",
    "version": "came under the policy version {}",
    "criterion": "scored 2 or less on {}",
}


def reason_words(code: str) -> str:
    return REASONS.get(code) or code.replace("_", " ").capitalize()


def decider(verdict: Verdict) -> str:
    return "a person" if verdict.tier == "human" else BASES[basis_of(verdict)]


def cause_name(cause: Cause) -> str:
    return reason_words(cause.name) if cause.kind == "reason" else cause.name


def cause_words(cause: Cause) -> str:
    """What follows “the failures that”."""
    return _CAUSES.get(cause.kind, "have the cause {}").format(cause_name(cause))


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{share:.2%}" if 0 < abs(share) < 0.01 else f"{share:.1%}"


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"


def when(epoch_s: float, form: str = "%d %b %H:%M:%S") -> str:
    try:
        return datetime.fromtimestamp(epoch_s, UTC).strftime(form).lstrip("0")
    except (ValueError, OverflowError, OSError):
        return "–"


def duration(length_s: float) -> str:
    days, rest_s = divmod(length_s, DAY_S)
    if days > 1 and not rest_s:
        return f"{days:,.0f} days"
    return "hour" if length_s == HOUR_S else f"{length_s / HOUR_S:,.0f} hours"


def period_words(period: Period) -> str:
    since, until = when(period.since_s, "%d %b %H:%M"), when(period.until_s, "%d %b %Y %H:%M")
    return f"{since} to {until} UTC, against the {duration(period.length_s)} before"


def change_words(trend: Trend) -> str:
    """What happened to the share of failures, as a sentence."""
    change = trend.failures
    before, now = percent(change.before), percent(change.now)
    if change.now is None:
        return "It had no outputs in this time."
    if change.direction == "unknown":
        return f"{now} of its outputs failed. There are too few in one period to compare the two."
    if change.direction == "steady":
        return f"{now} of its outputs failed, against {before} before, which is no clear change."
    if change.direction == "down":
        return f"Failures fell from {before} to {now}. That is {-change.excess:,.0f} fewer."
    began = f", starting around {when(trend.began_s, '%d %b %H:%M')}" if trend.began_s else ""
    return f"Failures rose from {before} to {now}{began}. That is {change.excess:,.0f} more."


def explanation(trend: Trend) -> list[tuple[str, Cause | None]]:
    """Sentences on what accounts for a real change, each with its cause."""
    direction, attribution = trend.failures.direction, trend.attribution
    if attribution is None or direction not in ("up", "down"):
        return []
    if not (attribution.before[1] and attribution.now[1]):
        return [("The verdicts that would tell why are past retention, or not read yet.", None)]
    if not attribution.named:
        return [("No one cause stands out. Look at its prompt, and at what users now ask.", None)]
    return [(_factor_words(each, direction == "up"), each.cause) for each in attribution.named]


def _factor_words(factor: Factor, rose: bool) -> str:
    cause, share = factor.cause, "Most" if factor.part > 0.5 else f"{factor.part:.0%}"
    counts = f"({factor.now[0]:,.0f} now, {factor.before[0]:,.0f} before)"
    if rose:
        some = share if factor.part > 0.5 else f"{share} of the"
        return f"{some} new failures {cause_words(cause)} {counts}."
    if cause.kind in SETTINGS:
        return f"{share} of the improvement is in outputs that {cause_words(cause)}."
    return f"{share} of the improvement is in failures that {cause_words(cause)} {counts}."
