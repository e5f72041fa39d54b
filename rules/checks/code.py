"""The places in an output where code may stand."""

from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter

from remand.rules.matching.strict_json import is_json_document, string_values
from remand.rules.matching.view import View
from remand.rules.subject import Subject
from remand.schemas.content import strings


def code_holders(subject: Subject, argument_names: Collection[str]) -> Iterator[View]:
    """The output's strings, also within JSON text, and the tool arguments with these names."""
    for view in subject.views:
        if is_json_document(view.text):
            yield from (value for _, value in string_values(view))
        else:
            yield view
    wanted = set(map(_name, argument_names))
    for call in subject.calls:
        if not isinstance(call.arguments, str):
            for path, text in strings(call.arguments_path, call.arguments):
                if _name(path) in wanted:
                    yield View(path, text)
        elif is_json_document(call.arguments):
            values = string_values(View(call.arguments_path, call.arguments))
            # Grouped, since one long key may stand over any number of values.
            for key, group in groupby(values, itemgetter(0)):
                if _name(key) in wanted:
                    yield from map(itemgetter(1), group)


def _name(place: str) -> str:
    """A key, or the last one in a path, in lower case and without a number after it."""
    return place.rstrip("/0123456789").rpartition("/")[2].lower()
