"""Days that a claim names by a word, such as "tomorrow" or "Friday", against the dates given."""

from remand.rules.text.quantities import Quantity, date_parts
from remand.rules.text.relative_dates import RelativeDay, find_relative_days
from remand.rules.text.words import split_words, terms_of
from remand.workers.review.document.document import Document
from remand.workers.review.document.turn import as_date
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

_BESIDE = 7


def check_days(result: ClaimFeatures, document: Document) -> None:
    for named in find_relative_days(result.text, document.turn.today):
        _check(result, named, document)


def _check(result: ClaimFeatures, named: RelativeDay, document: Document) -> None:
    written, today, values = (
        result.text[named.start : named.end],
        document.turn.today,
        document.values,
    )
    terms = terms_of(split_words(written))
    stated = [w for w in result.words if isinstance(w, Quantity) and w.kind == "date"]
    beside = [
        date_parts(w) for w in stated if max(w.start - named.end, named.start - w.end) < _BESIDE
    ]
    days = [
        as_date(year or (today.year if today else 0), month, day) for year, month, day in beside
    ]
    if len(days) == 1 and days[0] and (named.weekday is not None or named.days):
        is_right = days[0] in named.days or days[0].weekday() == named.weekday
        result.explained.update(terms * is_right)
        if not is_right and named.weekday is not None:
            result.features["wrong_day"] += 1
            result.conflicts.append(f"{days[0]} is not a {written}")
    elif figure := next(filter(None, map(values.day_given, named.days)), None):
        result.explained.update(terms)
        if named.days[0] != today:
            result.features["values_right"] += 1
            result.respellings.append((named.start, named.end, figure.written))
    elif any(day.weekday() == named.weekday or day in named.days for day in values.days - {today}):
        result.explained.update(terms)
    elif document.index.was_said(terms[0]) or (named.days and values.is_named(named.days[0])):
        return
    elif named.days and not stated and _has_dates(document):
        result.features["wrong_day"] += 1
        result.conflicts.append(f"no date in the sources is {written}")


def _has_dates(document: Document) -> bool:
    results = (known for piece, known in document.evidence[-8:] if piece.role == "result")
    return any(term.endswith(" date") for known in results for term in known.terms)
