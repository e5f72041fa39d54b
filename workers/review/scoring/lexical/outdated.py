"""Whether a claim gives a value that a later result has replaced."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from remand.workers.review.document.document import Document
from remand.workers.review.document.records import NAMING_KEY, key_words
from remand.workers.review.document.segments import Segmented, segmented
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.table import Key, Record, value_keys
from remand.workers.review.document.turn import Call
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures

_MAX_CALLS = 10
_MAX_CHANGES = 200
_MAX_QUOTE = 400
_MAX_ARGUMENTS = 2000
Names = frozenset[tuple[Key, Key]]


class Change(NamedTuple):
    """The terms of the `old` and the `new` value. A claim about their record has its `subject`."""

    old: frozenset[str]
    new: frozenset[str]
    subject: frozenset[str]
    passage: Passage


class Changes:
    def __init__(self, document: Document) -> None:
        self._document = document
        known = dict(document.evidence)
        calls = [c for c in document.turn.calls if c.results and c.results[0] in known]
        results = [(c, known[c.results[0]]) for c in calls[-_MAX_CALLS:] if c.outcome == "done"]
        # Where several things were looked up, a claim has to say which it is about.
        is_of_one = (
            len({_names(top) for _, own in results if (top := _top(own))} - {frozenset()}) < 2
        )
        self._changes: list[Change] = []
        for (old, before), (new, after) in combinations(results, 2):
            if before.fields and after.fields:
                for was, now in _same_records(old, new, before, after):
                    is_named = not (is_of_one and was is _top(before))
                    self._changes += _changed_fields(was, now, new, is_named)
            elif old.is_read and _is_repeated(old, new):
                self._changes += _changed_figures(before, after, new)
            del self._changes[:-_MAX_CHANGES]

    def missed_by(self, result: ClaimFeatures) -> Passage | None:
        """Where the newer value stands, if the claim has the old one and not the new."""
        if not self._changes:
            return None
        said = {*value_keys(result.words), *result.terms}
        about = said.union(value_keys(self._document.words(result.claim.lead)))
        own = (change for change in reversed(self._changes) if change.subject <= about)
        return next((c.passage for c in own if c.old <= said and not c.new & said), None)


def _same_records(
    old: Call, new: Call, before: Segmented, after: Segmented
) -> Iterator[tuple[Record, Record]]:
    """Two results are of one thing if their calls agree, and one of them could have changed it."""
    first, second, asked, again = _top(before), _top(after), _arguments(old), _arguments(new)
    shared = asked.keys() & again.keys()
    agree = all(asked[key] == again[key] for key in shared) and bool(shared or not asked)
    if not _is_repeated(old, new) and not (agree and old.is_read != new.is_read):
        return
    if first and second:
        names, later = dict(_names(first)), dict(_names(second))
        if any(names[key] != later[key] for key in names.keys() & later.keys()):
            return
        yield first, second
    by_names = {_names(r): r for r in after.records.by_start.values() if r is not second}
    for record in before.records.by_start.values():
        if record is not first and (own := _names(record)) and own in by_names:
            yield record, by_names[own]


def _changed_fields(was: Record, now: Record, call: Call, is_named: bool) -> Iterator[Change]:
    subject = frozenset(min(_names(was), default=((), ()))[1] if is_named else ())
    held = {term for values in now.values.values() for key in values for term in key}
    for name in sorted(was.values.keys() & now.values.keys()):
        old, new = (frozenset().union(*record.values[name]) for record in (was, now))
        # The report of a write rightly names the state that it changed, as in "your open order".
        is_comparable = call.is_read or all(term[0] == "#" for term in old)
        if old - held and is_comparable and (subject or not is_named):
            item = next(iter(now.values[name].values()))
            passage = Passage.at(call.results[0], item.start, item.end)
            yield Change(old - held, new - old, subject, passage)


def _changed_figures(before: Segmented, after: Segmented, call: Call) -> Iterator[Change]:
    """The words of two reports in prose differ anyway, so only their figures are compared."""
    was, now = (frozenset(t for t in own.terms if t[0] == "#") for own in (before, after))
    passage = Passage.at(call.results[0], 0, min(len(call.results[0].text), _MAX_QUOTE))
    for term in sorted(was - now)[:_MAX_CHANGES]:
        yield Change(frozenset([term]), now - was, frozenset(), passage)


def _is_repeated(old: Call, new: Call) -> bool:
    return (old.name, old.arguments.text) == (new.name, new.arguments.text)


def _arguments(call: Call) -> dict[Key, str]:
    return {item.keys: item.raw for item in segmented(call.arguments.text[:_MAX_ARGUMENTS]).fields}


def _top(result: Segmented) -> Record | None:
    """The record that a result is as a whole, unless it is a list."""
    first = next(iter(result.records.by_start.values()), None) if result.is_json else None
    return first if first and not first.is_in_a_list else None


def _names(record: Record) -> Names:
    """The keys and values that say which record it is."""
    return frozenset(
        (name, next(iter(values)))
        for name, values in record.values.items()
        if len(name) == 1 and NAMING_KEY.search(key_words(name[0]))
    )
