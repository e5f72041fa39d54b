"""Aligns suspect claims with their evidence, or with a rival's claim, and acts on the result."""

from typing import TYPE_CHECKING

from remand.workers.evidence import cite
from remand.workers.referee.conflicts.dispute import Finding
from remand.workers.referee.cpu import CpuThread
from remand.workers.referee.effects import clear, issue_at
from remand.workers.referee.graphs.loading import parser_problem
from remand.workers.referee.graphs.suspects import Pair, is_revoiced, suspect_pairs
from remand.workers.referee.matter import Matter
from remand.workers.referee.ruling import Ruling

if TYPE_CHECKING:
    from remand.workers.referee.graphs.comparer import Comparison

# How often a swap is right, in `python -m benchmarks.graphs`. No other difference moves risk.
SWAP_RISK = 0.9
_MOST_RIVAL_PAIRS = 16


async def align_claims(matter: Matter, cpu: CpuThread) -> None:
    settings = matter.policy.settings.referee.graphs
    if settings.parser == "none" or not matter.dispute.answers:
        return
    pairs = _choose_pairs(matter) if matter.is_quick else await cpu.run(_choose_pairs, matter)
    if not pairs:
        return
    if problem := parser_problem(settings):
        matter.note(f"Graph alignment did not run, because {problem}.")
        return
    # These bring in networkx, which a process that never aligns can do without.
    from remand.workers.referee.graphs.comparer import compare_texts
    from remand.workers.referee.graphs.parser import ParserUnavailable

    try:
        name, comparisons = await compare_texts(
            [(pair.claim.text, pair.other.text) for pair in pairs],
            settings,
            cpu,
            query=matter.dispute.query,
            mask=matter.masked,
        )
    except ParserUnavailable as fault:
        matter.note(f"Graph alignment did not run, because its parser failed ({fault}).")
        matter.verdict.degraded = "parser_unavailable"
        return
    matter.name_models([name])
    rulings = {ruling.candidate: ruling for ruling in matter.rulings}
    for pair, comparison in zip(pairs, comparisons, strict=True):
        ruling = rulings[pair.claim.candidate]
        if comparison is None:
            ruling.trace.append("Graph alignment could not read one claim.")
        elif pair.other.source is not None:
            _against_evidence(matter, ruling, pair, comparison)
        elif any(difference.kind == "swap" for difference in comparison.differences):
            _against_rival(matter, pair)


def _choose_pairs(matter: Matter) -> list[Pair]:
    """A possible swap is always parsed. Another pair is only if the scorer has blamed its claim."""
    dispute, most = matter.dispute, matter.policy.settings.referee.graphs.max_claims
    explained = {f.claim for f in matter.findings if f.effect == "fails"}
    chosen = []
    for ruling in matter.open_rulings:
        claims = [c for c in dispute.answers[ruling.candidate] if c not in explained]
        marked = [(issue.path, issue.start or 0) for issue in ruling.issues]
        chosen += [
            pair
            for pair in suspect_pairs(claims, dispute.passage_index)
            if pair.reordered
            or any(
                p == pair.claim.path and pair.claim.start <= s < pair.claim.end for p, s in marked
            )
        ][:most]
    unchecked = {ruling.candidate for ruling in matter.open_rulings if not ruling.checked}
    if unchecked and len(dispute.answers) > 1:
        among_rivals = [
            pair
            for claim, rivals in dispute.opponents()
            if claim.candidate in unchecked
            for rival in rivals
            for pair in suspect_pairs([claim], dispute.answer_indexes[rival])
            if pair.reordered
        ]
        among_rivals.sort(key=lambda pair: sorted((pair.claim.text, pair.other.text)))
        chosen += among_rivals[:_MOST_RIVAL_PAIRS]
    return chosen


def _against_evidence(matter: Matter, ruling: Ruling, pair: Pair, comparison: "Comparison") -> None:
    passage = pair.other
    evidence = [cite(matter.event, passage.source or 0, passage.start, passage.end)]
    named = [difference for difference in comparison.differences if difference.kind != "role"]
    if not named:
        is_whole = comparison.overlap == 1 and is_revoiced(pair.claim, passage)
        # The scorer may take the new order of words for a swap.
        if is_whole and not matter.is_faulted(ruling):
            clear(ruling, [pair.claim], evidence, matter.policy.settings.laya.threshold)
            ruling.trace.append("Graph alignment: a claim is its evidence in the other voice.")
        else:
            ruling.trace.append("Graph alignment found no swap between a claim and its evidence.")
        return
    first = min(named, key=lambda difference: difference.kind != "swap")
    told = first.description.replace("the other text", "the source")
    ruling.trace.append(f"Graph alignment: {told}.")
    if first.kind != "swap":
        return
    told = f"{told[0].upper()}{told[1:]}."
    ruling.fail("contradicted", issue_at(pair.claim, "accuracy", told), evidence, SWAP_RISK)
    ruling.suggestion = f"Give each party the role that the source does: {passage.text}"
    matter.findings.append(
        Finding(
            type="factual",
            effect="fails",
            claim=pair.claim,
            evidence=[passage],
            description=told,
            resolution="The source holds.",
        )
    )


def _against_rival(matter: Matter, pair: Pair) -> None:
    first, second = sorted((pair.claim.text, pair.other.text))
    matter.findings.append(
        Finding(
            type="factual",
            effect="opens",
            claim=pair.claim,
            others=[pair.other],
            description=f'Rivals swap who does what: "{first}" against "{second}".',
        )
    )
