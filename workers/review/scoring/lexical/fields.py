"""A claim against the yes-or-no fields and the opening hours of JSON evidence."""

from remand.workers.review.document.document import Document
from remand.workers.review.scoring.lexical.claim_features import ClaimFeatures
from remand.workers.review.scoring.lexical.flags import Flags
from remand.workers.review.scoring.lexical.hours import Timetable

_NEWEST_RESULTS = 3
_MAX_FIELDS = 2000


class FieldReader:
    def __init__(self, document: Document) -> None:
        self._flags, self._timetable, self._index = Flags(), Timetable(), document.index
        data = [(piece, known) for piece, known in document.evidence if known.is_json]
        results = [entry for entry in data if entry[0].role == "result"][-_NEWEST_RESULTS:]
        for piece, known in [entry for entry in data if entry[0].role == "source"] + results:
            # A tool's record is full of fields that don't apply to it, and those say nothing.
            told = [
                f for f in known.fields[:_MAX_FIELDS] if piece.role == "source" or f.raw != "null"
            ]
            self._flags.add(piece, told)
            self._timetable.add(piece, known.fields[:_MAX_FIELDS])

    def read(self, result: ClaimFeatures) -> None:
        counts = dict.fromkeys(("flag_wrong", "flag_null", "flag_maybe", "flag_right"), 0.0)
        in_prose = 0
        for flag, agrees, is_sure in self._flags.mentions(result.text, result.terms):
            result.explained.update(flag.subject)
            is_backed = self._index.prose_terms.issuperset(flag.subject)
            if agrees:
                counts["flag_right"] += 1
            elif is_sure or not (is_backed or len(flag.subject) > 1):
                counts["flag_null" if agrees is None else "flag_wrong"] += 1
                in_prose += is_backed
                result.evidence.insert(0, flag.passage)
                if agrees is None:
                    result.gaps.append(f"the source leaves “{flag.passage.text}” empty")
                else:
                    result.conflicts.append(f"the source's “{flag.passage.text}” says otherwise")
            else:
                counts["flag_maybe"] += 1
        hours = self._timetable.check(result.text)
        result.features.update(
            counts,
            flag_in_prose=in_prose,
            hours_right=hours.right,
            hours_wrong=min(hours.wrong_times, 2),
            days_wrong=min(hours.wrong_days, 2),
        )
        if (hours.wrong_times or hours.wrong_days) and self._timetable.passage:
            result.conflicts.append("the source lists other opening hours")
            result.evidence.insert(0, self._timetable.passage)
        elif hours.right:
            result.explained.update(t for t in result.terms if t.endswith((" s", " time", "day")))
