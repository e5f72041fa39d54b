"""One assessment of a transcript that is reviewed whole, from those of its turns."""

from msgspec.structs import replace

from remand.schemas.readers.earlier_turns import place_in
from remand.workers.review.document.document import Document
from remand.workers.review.evidence import distinct
from remand.workers.review.scoring.assessment import Assessment

# A turn whose risk is this near the worst one's is reported with it.
_NEARLY_AS_BAD = 0.8
_MAX_LISTED = 20


def join_turns(
    document: Document, last: Assessment | None, earlier: list[tuple[str, Assessment]]
) -> Assessment | None:
    """The worst turn speaks for all. Its risk is not raised by their number."""
    turns = [*filter(None, [last]), *(_moved(document, path, own) for path, own in earlier)]
    if not turns:
        return None
    worst = max(turns, key=lambda turn: turn.risk)
    blamed = sorted(
        (t for t in turns if t.risk >= _NEARLY_AS_BAD * worst.risk), key=lambda t: -t.risk
    )
    reasons = {turn.passed_as for turn in turns}
    return replace(
        worst,
        claims=[claim for turn in turns for claim in turn.claims if turn in blamed or turn is last][
            :200
        ],
        issues=[issue for turn in blamed for issue in turn.issues][:_MAX_LISTED],
        evidence=distinct(span for turn in blamed for span in turn.evidence)[:_MAX_LISTED],
        passed_as=next(own for own in ("rules_only", "supported", "no_claims") if own in reasons),
        support=distinct(span for turn in turns for span in turn.support[:2])[:_MAX_LISTED],
        may_pass=all(turn.may_pass for turn in turns) and not document.unread_turns,
        unreviewed=list(
            dict.fromkeys([*(p for turn in turns for p in turn.unreviewed), *document.unread_turns])
        ),
        models=list(dict.fromkeys(model for turn in turns for model in turn.models)),
    )


def _moved(document: Document, turn: str, assessment: Assessment) -> Assessment:
    """The same, with its pointers leading into the whole event."""

    def place(path: str | None) -> str:
        return place_in(document.event, turn, path or "/output")

    return replace(
        assessment,
        claims=[replace(claim, path=place(claim.path)) for claim in assessment.claims],
        issues=[replace(issue, path=place(issue.path)) for issue in assessment.issues],
        unreviewed=list(map(place, assessment.unreviewed)),
    )
