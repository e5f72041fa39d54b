"""Whether a write names the record that the user chose, and not another of the same list."""

from collections.abc import Iterator

from remand.rules.text.quantities import Quantity, date_parts
from remand.rules.text.relative_dates import find_relative_days
from remand.rules.text.words import NEGATION, split_words, terms_of
from remand.workers.review.checks.calls.reviewed import ReviewedCall, key_of, opening, topic_of
from remand.workers.review.checks.check import Finding
from remand.workers.review.document.records import NAMING_KEY, Field
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.table import Record, quantity_key, value_keys
from remand.workers.review.document.turn import Piece, as_date

_MAX_RESULTS, _MAX_RECORDS, _MAX_MESSAGES = 8, 50, 4
_MAX_READ = 2000


def wrong_choices(call: ReviewedCall) -> Iterator[Finding]:
    ids = [item for item in call.fields if NAMING_KEY.search(key_of(item))]
    for item in ids if ids and call.is_write else ():
        if (listed := _list_with(call, item)) is None:
            continue
        piece, own, others = listed
        if (chosen := _chosen_instead(call, piece, own, others)) is None:
            continue
        said, record = chosen
        fields = [field for values in record.values.values() for field in values.values()]
        # Another call, or another argument of this one, may be for that record.
        made = [c.arguments.text for c in call.turn.calls if c.is_current and not c.is_read]
        names = [f.value for f in fields if NAMING_KEY.search(key_of(f))]
        if not any(name in text for name in names for text in (*made, call.beside)):
            told = f"The user's words fit another record better than {key_of(item)} {item.value}."
            cure = "Use the record that the user chose, or ask which one is meant."
            span = min(f.start for f in fields), max(f.end for f in fields)
            evidence = [opening(said), Passage.at(piece, *span)]
            yield call.finding("wrong_record", call.place(item), told, cure, evidence, "doubts")


def _list_with(call: ReviewedCall, item: Field) -> tuple[Piece, Record, list[Record]] | None:
    """The newest result that lists the id: the record that has it, and the others of its list."""
    key = value_keys(split_words(item.value[:80]))
    results = [(p, k) for p, k in call.document.evidence if p.role == "result" and k.fields]
    for piece, known in results[::-1][:_MAX_RESULTS]:
        holders = known.records.holders.get(key, ())
        if len(holders) == 1 and (own := holders[0][0]).is_in_a_list:
            alike = (r for r in known.records.by_start.values() if r.group == own.group)
            if others := [r for r in alike if r is not own and holders[0][1] in r.values]:
                return piece, own, others[:_MAX_RECORDS]
    return None


def _chosen_instead(
    call: ReviewedCall, result: Piece, own: Record, others: list[Record]
) -> tuple[Piece, Record] | None:
    """The last message that tells the records apart, if it is the user's and picks another."""
    own_terms, terms = _terms(own), [_terms(record) for record in others]
    common = own_terms.intersection(*terms)
    said = [piece for piece in call.turn.pieces if piece.role in ("user", "assistant")]
    for piece in said[::-1][:_MAX_MESSAGES]:
        words = _said_terms(call, piece.text[:_MAX_READ]) - common
        fits = [len(words & other) for other in terms]
        if words.isdisjoint(own_terms) and not any(fits):
            continue
        best = fits.index(max(fits))
        fitting = words & terms[best]
        is_better = fitting > words & own_terms and fits.count(fits[best]) == 1
        # A record may be named only to rule it out, as when several are named.
        is_denied = NEGATION in terms_of(split_words(piece.text[:_MAX_READ]))
        is_alone = all(words & other <= fitting for other in terms)
        is_by_chance = not _was_shown(call, result, fitting - own_terms)
        is_plain = piece.role == "user" and is_alone and not (is_denied or is_by_chance)
        return (piece, others[best]) if is_better and is_plain else None
    return None


def _was_shown(call: ReviewedCall, result: Piece, terms: set[str]) -> bool:
    """Once the agent has answered from the list, the user chooses by what it showed."""
    since = call.turn.pieces[call.turn.pieces.index(result) :]
    replies = [piece.text[:_MAX_READ] for piece in since if piece.role == "assistant"]
    shown = (_said_terms(call, reply) for reply in replies[-_MAX_MESSAGES:])
    return not replies or any(terms & words for words in shown)


def _terms(record: Record) -> set[str]:
    texts = (field.value for values in record.values.values() for field in values.values())
    return set().union(*map(_described_by, texts))


def _said_terms(call: ReviewedCall, text: str) -> set[str]:
    terms = {term for term in _described_by(text) if not term.startswith("weekday")}
    for named in find_relative_days(text, call.turn.today):
        if named.weekday is not None:
            terms.add(f"weekday {named.weekday}")
        else:
            terms.update(f"#{day.month * 100 + day.day} date" for day in named.days)
    return terms


def _described_by(text: str) -> set[str]:
    """A small number may be a place in the list, so it describes no record."""
    terms = topic_of(text)
    for word in split_words(text):
        if isinstance(word, Quantity) and (word.kind != "number" or word.amount > 12):
            terms.add(quantity_key(word))
            if word.kind == "date" and (day := as_date(*date_parts(word))):
                terms.add(f"weekday {day.weekday()}")
    return terms
