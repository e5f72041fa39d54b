"""Review labelled events, and compare the verdicts with the labels."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing

import msgspec
import numpy as np
from msgspec import Struct

from remand.lab.evaluation.baselines import flag_at_best_f1, new_token_share
from remand.lab.evaluation.scores import Flags, Floats, Outcomes, Scores, risk_bins, score
from remand.lab.trial import TrialReviewer
from remand.rules.redaction import redact
from remand.schemas.config.root import Config
from remand.schemas.content import reviewed_texts
from remand.schemas.readers.files import Labelled
from remand.schemas.verdict import Verdict

_MISTAKES_OF_EACH_KIND = 10
_CURVE_POINTS = 50
_EXCERPT_CHARS = 1500


class Costs(Struct, kw_only=True):
    """CPU is that of this process once its models are loaded."""

    cpu_ms_per_event: float
    spot_checks: int
    judge_calls: int
    input_tokens: int
    output_tokens: int
    usd: float


class RiskBin(Struct):
    mean_risk: float
    defect_rate: float
    events: int


class Mistake(Struct, kw_only=True):
    event_id: str
    agent: str
    label: str
    verdict: str
    reason: str
    risk: float | None
    output: str
    marked: list[str]
    issues: list[str]


class Report(Struct, kw_only=True):
    """Anything not PASS counts as flagged.

    `recall_curve` pairs a share of events, taken from Laya's highest risk down, with the share of
    the defects that lie among them.
    """

    schema_version: int = 1
    policy_versions: list[str]
    overall: Scores
    agents: dict[str, Scores]
    rules: dict[str, Scores]
    baselines: dict[str, Scores]
    cost: Costs
    recall_curve: list[tuple[float, float]]
    reliability: list[RiskBin]
    mistakes: list[Mistake]


def evaluate(config: Config, rows: Sequence[Labelled]) -> Report:
    with closing(TrialReviewer(config)) as reviewer:
        reviewer.warm_up()
        started_s = time.process_time()
        verdicts = list(reviewer.review_all(row.event for row in rows))
        cpu_s = time.process_time() - started_s
    opinions = [reviewer.escalated.get(verdict.verdict_id) for verdict in verdicts]
    spot_checks = np.array([bool(o and o.reason == "spot_check") for o in opinions])
    escalated = np.array([o is not None for o in opinions]) & ~spot_checks
    outcomes = _outcomes(rows, verdicts, escalated)
    laya_risk = [
        _risk_or_outcome(o.risk if o else v.risk, v.verdict != "PASS" and not o)
        for o, v in zip(opinions, verdicts, strict=True)
    ]
    by_agent = _index([verdict.agent] for verdict in verdicts)
    by_rule = _index(verdict.triggered_rules for verdict in verdicts)
    everyone = np.arange(len(rows))
    return Report(
        policy_versions=sorted({verdict.policy_version for verdict in verdicts}),
        overall=score(outcomes),
        agents={agent: score(outcomes.only(own)) for agent, own in by_agent.items()},
        rules={
            rule: _score_flags(outcomes, np.isin(everyone, hit)) for rule, hit in by_rule.items()
        },
        baselines=_baselines(rows, outcomes),
        cost=Costs(
            cpu_ms_per_event=round(1000 * cpu_s / len(rows), 2),
            spot_checks=int(spot_checks.sum()),
            judge_calls=sum(verdict.cost.calls for verdict in verdicts),
            input_tokens=sum(verdict.cost.input_tokens for verdict in verdicts),
            output_tokens=sum(verdict.cost.output_tokens for verdict in verdicts),
            usd=sum(verdict.cost.usd for verdict in verdicts),
        ),
        recall_curve=_recall_curve(np.array(laya_risk), outcomes.defective),
        reliability=_reliability(outcomes),
        mistakes=_mistakes(rows, verdicts),
    )


def _outcomes(rows: Sequence[Labelled], verdicts: Sequence[Verdict], escalated: Flags) -> Outcomes:
    spans = np.zeros((len(rows), 2))
    if any(row.spans for row in rows):
        spans = np.array([_span_counts(*pair) for pair in zip(rows, verdicts, strict=True)], float)
    return Outcomes(
        defective=np.array([row.label == "FAIL" for row in rows]),
        flagged=np.array([verdict.verdict != "PASS" for verdict in verdicts]),
        risk=np.array([verdict.risk for verdict in verdicts], float),
        escalated=escalated,
        span_both=spans[:, 0],
        span_total=spans[:, 1],
        group=np.array([row.group for row in rows]),
    )


def _span_counts(row: Labelled, verdict: Verdict) -> tuple[int, int]:
    if not isinstance(row.event.output, str) or (row.label == "FAIL" and not row.spans):
        return 0, 0
    labelled, marked = np.zeros((2, len(row.event.output)), bool)
    for start, end in row.spans:
        labelled[start:end] = True
    for issue in verdict.issues if verdict.verdict != "PASS" else ():
        if issue.path == "/output" and issue.start is not None:
            marked[issue.start : issue.end] = True
    return int((labelled & marked).sum()), int(labelled.sum() + marked.sum())


def _index(keys_of_each: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    index = defaultdict(list)
    for row, keys in enumerate(keys_of_each):
        for key in keys:
            index[key].append(row)
    return dict(sorted(index.items()))


def _score_flags(outcomes: Outcomes, flagged: Flags, rank: Floats | None = None) -> Scores:
    """Scores for something that only flags, or ranks without claiming a probability."""
    risk = np.full(len(flagged), np.nan) if rank is None else rank
    scores = score(msgspec.structs.replace(outcomes, flagged=flagged, risk=risk))
    return msgspec.structs.replace(
        scores, calibration_error=None, span_overlap=None, escalated=None
    )


def _baselines(rows: Sequence[Labelled], outcomes: Outcomes) -> dict[str, Scores]:
    new_tokens = np.array([new_token_share(row.event) for row in rows])
    best_cut = flag_at_best_f1(new_tokens, outcomes.defective)
    return {
        "flag_everything": _score_flags(outcomes, np.ones(len(rows), bool)),
        "flag_nothing": _score_flags(outcomes, np.zeros(len(rows), bool)),
        "new_tokens": _score_flags(outcomes, best_cut, new_tokens),
    }


def _risk_or_outcome(risk: float | None, flagged: bool) -> float:
    """Where no model looked, the rules' outcome stands in for a risk."""
    return float(flagged) if risk is None else risk


def _recall_curve(risk: Floats, defective: Flags) -> list[tuple[float, float]]:
    if not defective.any():
        return []
    # Events of equal risk go together, so the file's order can't bend the curve.
    rank = np.unique(-risk, return_inverse=True)[1]
    shares = np.cumsum([0, *np.bincount(rank)]) / len(risk)
    recalls = np.cumsum([0, *np.bincount(rank, defective)]) / defective.sum()
    steps = np.linspace(0, 1, _CURVE_POINTS + 1)
    return [(round(float(x), 2), round(float(np.interp(x, shares, recalls)), 4)) for x in steps]


def _reliability(outcomes: Outcomes) -> list[RiskBin]:
    scored = ~np.isnan(outcomes.risk)
    risk, defective = outcomes.risk[scored], outcomes.defective[scored]
    bins = risk_bins(risk)
    return [
        RiskBin(float(risk[inside].mean()), float(defective[inside].mean()), int(inside.sum()))
        for inside in (bins == number for number in np.unique(bins))
    ]


def _mistakes(rows: Sequence[Labelled], verdicts: Sequence[Verdict]) -> list[Mistake]:
    """The misses with the lowest risk, then the false alarms with the highest."""
    pairs = sorted(
        zip(rows, verdicts, strict=True),
        key=lambda pair: _risk_or_outcome(pair[1].risk, pair[1].verdict != "PASS"),
    )
    misses = [(r, v) for r, v in pairs if r.label == "FAIL" and v.verdict == "PASS"]
    alarms = [(r, v) for r, v in reversed(pairs) if r.label == "PASS" and v.verdict != "PASS"]
    worst = misses[:_MISTAKES_OF_EACH_KIND] + alarms[:_MISTAKES_OF_EACH_KIND]
    return [_mistake(row, verdict) for row, verdict in worst]


def _mistake(row: Labelled, verdict: Verdict) -> Mistake:
    event = verdict.event or redact(row.event, personal=False)
    output = "\n".join(text for _, text in reviewed_texts(event))
    return Mistake(
        event_id=verdict.event_id,
        agent=verdict.agent,
        label=row.label,
        verdict=verdict.verdict,
        reason=verdict.reason,
        risk=verdict.risk,
        output=output[:_EXCERPT_CHARS],
        marked=[output[start:end][:_EXCERPT_CHARS] for start, end in row.spans[:5]],
        issues=[issue.description for issue in verdict.issues[:5]],
    )
