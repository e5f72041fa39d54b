"""Whether a claim gives each record its own values, and not those of another."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from remand.rules.text.quantities import Quantity
from remand.rules.text.words import is_identifier
from remand.workers.review.document.document import Document
from remand.workers.review.document.records import NAMING_KEY, Field, key_words
from remand.workers.review.document.sentences import Claim, Passage
from remand.workers.review.document.table import Key, Record, Records, value_keys
from remand.workers.review.document.turn import Piece

_CLAUSE_END = re.compile(r"[,;，；]")
# The count is then of others than those that have the value.
_IS_PART = re.compile(r"\b(?:other|more|of the)\b|其[他余中]|另")
_MAX_TEXTS = 16
_MAX_HOLDERS = 200
_MAX_MENTIONS = 16


class Holder(NamedTuple):
    """A record that has a value under `name`. `age` counts the results that came after it."""

    record: Record
    name: Key
    piece: Piece
    age: int


class Mention(NamedTuple):
    """A value that a claim shares with some records. One that `names` them says which is meant."""

    key: Key
    holders: list[Holder]
    names: bool

    @property
    def fields(self) -> set[Key]:
        return {holder.name for holder in self.holders}


class Mismatch(NamedTuple):
    """`feature` is the head's name for how sure the link to the record is."""

    feature: str
    description: str
    passage: Passage


class Links(NamedTuple):
    right: int
    wrong: list[Mismatch]


class Linker:
    """Give it one answer's claims in order, since a claim may go on about the last one's record."""

    def __init__(self, document: Document) -> None:
        self._document = document
        texts = [
            (p, k.records)
            for p, k in document.evidence
            if k.fields and p.role in ("source", "result")
        ]
        self._texts: list[tuple[Piece, Records]] = texts[::-1][:_MAX_TEXTS]
        self._told: set[str] = set()
        self._subject: list[Mention] = []
        for piece, known in document.evidence if texts else ():
            if piece.role in ("user", "system"):
                self._told.update(term.split(" ")[0] for term in known.terms)
        said = [p.text[-400:] for p in document.turn.pieces if p.role in ("user", "assistant")]
        for text in said[-3:] if texts else ():
            self._subject = [m for m in self._mentions(text) if m.names] or self._subject

    def link(self, claim: Claim) -> Links:
        if not self._texts:
            return Links(0, [])
        mentions = self._mentions(claim.plain)
        names = [mention for mention in mentions if mention.names]
        # An id beside a name is a value of the record that the name picks.
        names = [name for name in names if name.fields & names[0].fields]
        feature, subjects = "other_record", names
        if not names and (subjects := [m for m in self._mentions(claim.lead) if m.names]):
            feature = "other_record_led"
        elif not names and self._subject:
            feature, subjects = "other_record_far", self._subject
        elif not names and len(mentions) > 1:
            feature, subjects = "other_record_far", [min(mentions, key=lambda m: len(m.holders))]
        self._subject = names or self._subject
        right, wrong = 0, self._miscounts(claim, mentions)
        values = [mention for mention in mentions if not any(mention is s for s in subjects)]
        for value in values if subjects else ():
            meant = _meant(value, values, mentions, names) or subjects
            if any(_together(subject, holder) for subject in meant for holder in value.holders):
                right += 1
            elif not self._was_told(value) and (
                feature != "other_record_far" or _is_specific(value)
            ):
                ignored = mentions if len(meant) == len(subjects) else []
                wrong += _mismatch(feature, value, meant[-1], ignored)
        # Several values of another record are more likely a reference to it than a slip.
        if len(wrong) > 1:
            wrong = [wrong[0]._replace(feature="other_records")]
        return Links(right, wrong)

    def _was_told(self, value: Mention) -> bool:
        """A value that the user or the prompt gave may be what a record is to be changed to."""
        return all(term.split(" ")[0] in self._told or term[-5:] == " date" for term in value.key)

    def _mentions(self, text: str) -> list[Mention]:
        keys, position = value_keys(self._document.words(text)), 0
        found: list[Mention] = []
        while position < len(keys) and len(found) < _MAX_MENTIONS:
            matching = [
                key
                for _, records in self._texts
                for key in records.starting_with.get(keys[position], ())[:_MAX_HOLDERS]
                if keys[position : position + len(key)] == key
            ]
            key = max(matching, key=len, default=())
            position += len(key) or 1
            if key and not (len(key) == 1 and len(key[0]) <= 2):
                holders = [
                    Holder(record, name, piece, age)
                    for age, (piece, records) in enumerate(self._texts)
                    for record, name in records.holders.get(key, ())[:_MAX_HOLDERS]
                ]
                found.append(Mention(key, holders, any(_names(key, h) for h in holders[:20])))
        return found

    def _miscounts(self, claim: Claim, mentions: list[Mention]) -> list[Mismatch]:
        """As in "2 orders are delivered", where one is."""
        counts = {
            word.amount
            for word in self._document.words(claim.plain)
            if isinstance(word, Quantity) and word.kind == "number" and not word.unit
            if not claim.plain[: word.end].endswith(("st", "nd", "rd", "th"))
        }
        shared = [m for m in mentions if not m.names and m.key[0][0] != "#"]
        if len(counts) != 1 or len(shared) != 1 or len(mentions) > 1 or max(counts) > 50:
            return []
        keys = value_keys(self._document.words(_CLAUSE_END.split(claim.plain)[0]))
        counted = keys[keys.index(own) + 1 :][:4] if (own := f"#{max(counts):.15g}") in keys else ()
        if shared[0].key[0] not in counted or _IS_PART.search(claim.plain):
            return []
        newest = [holder for holder in shared[0].holders if holder.age == shared[0].holders[0].age]
        found = Counter((holder.record.group, holder.name) for holder in newest)
        records = self._texts[newest[0].age][1]
        size = sum(r.group == newest[0].record.group for r in records.by_start.values())
        # The length of the list may well be said beside a value that only some of it has.
        if (
            size < 2
            or newest[0].name == next(iter(newest[0].record.values))
            or size in counts
            or counts & set(found.values())
            or (f"#{max(counts):.15g}",) in records.holders
        ):
            return []
        item = newest[0].record.values[newest[0].name][shared[0].key]
        told = f"it counts {max(counts):g} where {max(found.values())} are “{item.value}”"
        return [Mismatch("miscount", told, _passage(newest[0], item))]


def _is_specific(value: Mention) -> bool:
    """One plain word says too little to be tied to a record that the claim doesn't name."""
    return len(value.key) > 1 or value.key[0][0] in "#@"


def _names(key: Key, holder: Holder) -> bool:
    if is_identifier(key[0]) and len(key) == 1:
        return True
    if not holder.name or " " in key[0] or len(holder.record.values[holder.name]) > 1:
        return False
    is_first_column = holder.name == next(iter(holder.record.values)) and key[0][0] != "#"
    # In a table a field has no key of its own before it.
    item = holder.record.values[holder.name][key]
    is_first_column = is_first_column and item.start == item.value_start
    is_single = len(holder.name) == 1 and (key[0][0] != "#" or len(key[0]) > 3)
    return is_single and (is_first_column or bool(NAMING_KEY.search(key_words(holder.name[0]))))


def _meant(
    value: Mention, values: list[Mention], mentions: list[Mention], names: list[Mention]
) -> list[Mention]:
    """Where names and like values alternate, the name that this value stands with."""
    alike = [other for other in values if other.fields & value.fields]
    order = [m for m in mentions if any(m is other for other in (*alike, *names))]
    alternates = all(a.names != b.names for a, b in pairwise(order))
    if len(names) < 2 or len(alike) != len(names) or not alternates:
        return []
    return [names[next(n for n, other in enumerate(alike) if other is value)]]


def _together(subject: Mention, holder: Holder) -> bool:
    lineage = holder.record.lineage()
    return any(h.record in lineage or holder.record in h.record.lineage() for h in subject.holders)


def _mismatch(
    feature: str, value: Mention, subject: Mention, said: list[Mention]
) -> list[Mismatch]:
    """What the subject's record has in the value's place, unless the claim says that as well."""
    for holder in subject.holders:
        for name in sorted(value.fields & holder.record.values.keys()):
            own = holder.record.values[name]
            if (
                name != holder.name
                and value.key not in own
                and not any(mention.key in own for mention in said)
            ):
                item = next(iter(own.values()))
                label = key_words(" ".join(name))
                whose = holder.record.values[holder.name][subject.key].value
                told = f"the {label} of {whose} is {item.value}"
                return [Mismatch(feature, told, _passage(holder, item))]
    return []


def _passage(holder: Holder, item: Field) -> Passage:
    return Passage.at(holder.piece, item.start, item.end)
