"""JSON as RFC 8259 has it, with the place of each error and of each value."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from remand.rules.matching.view import Span, View
from remand.schemas.json_values import mend_surrogates, nesting

MAX_NESTING = 128

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_STRINGS = re.compile(rf"({_STRING})(\s*:)?")
_BARE_WORDS = re.compile(rf"{_STRING}|(NaN|-?Infinity)")
_PUNCTUATION = re.compile(r"[\s,:]*")


class NotJson(ValueError):
    """`position` is where the text stops being JSON, if one place is to blame."""

    def __init__(self, problem: str, position: int | None = None) -> None:
        super().__init__(problem)
        self.position = position


class _BareWord(Exception):
    pass


def _refuse_word(word: str) -> None:
    raise _BareWord(word)


def _finite(number: str) -> float:
    if math.isinf(value := float(number)):
        raise NotJson("a number is out of range")
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Parsers differ on which value wins, so the one we checked may not be the one that is used.
    if len(members := dict(pairs)) < len(pairs):
        raise NotJson("an object has the same key twice")
    return members


_strict = json.JSONDecoder(
    parse_constant=_refuse_word, parse_float=_finite, object_pairs_hook=_unique
)
_plain = json.JSONDecoder()


def parse_json(text: str) -> Any:
    """The value, or NotJson. NaN, Infinity and repeated keys are refused."""
    try:
        value = _strict.decode(mend_surrogates(text) if "\\u" in text else text)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise NotJson(problem[0].lower() + problem[1:], error.pos) from None
    except _BareWord as word:
        position = next(match.start() for match in _BARE_WORDS.finditer(text) if match[1])
        raise NotJson(f"{word} is not a JSON value", position) from None
    except RecursionError:
        raise NotJson(f"it nests more than {MAX_NESTING} levels deep") from None
    except NotJson:
        raise
    except ValueError:
        raise NotJson("a number has too many digits") from None
    if len(text) > 2 * MAX_NESTING and nesting(value) > MAX_NESTING:
        raise NotJson(f"it nests more than {MAX_NESTING} levels deep")
    return value


def is_json(text: str) -> bool:
    try:
        parse_json(text)
    except NotJson:
        return False
    return True


def is_json_document(text: str) -> bool:
    """Whether the text is a JSON object or array. Prose is turned away at its first letter."""
    return text.lstrip().startswith(("{", "[")) and is_json(text)


def string_values(document: View) -> Iterator[tuple[str, View]]:
    """Each string value in valid JSON text, decoded, with the last key before it."""
    key = ""
    for match in _STRINGS.finditer(document.text):
        if match[2]:
            key = match[1][1:-1]
        else:
            yield key, document.cut(match.start() + 1, match.end(1) - 1).unescaped()


def locate(text: str, steps: Sequence[str | int]) -> Span:
    """Where, in valid JSON text, the value lies that these keys and indexes lead to."""

    def skip(position: int) -> int:
        gap = _PUNCTUATION.match(text, position)
        return gap.end() if gap else position

    text = mend_surrogates(text)
    start = skip(0)
    for step in steps:
        in_object = text[start] == "{"
        start, index = skip(start + 1), 0
        while True:
            name = index
            if in_object:
                name, after_key = _plain.raw_decode(text, start)
                start = skip(after_key)
            if str(name) == str(step):
                break
            start, index = skip(_plain.raw_decode(text, start)[1]), index + 1
    return start, _plain.raw_decode(text, start)[1]


def readings(view: View) -> list[View]:
    """The ways in which a consumer may read the text: as it is, and with escapes decoded.

    JSON is only ever read decoded. JSON within JSON is escaped twice, and so on.
    """
    if "\\" not in view.text:
        return [view]
    found = [] if is_json_document(view.text) else [view]
    for _ in range(3):
        if (decoded := view.unescaped()) is view:
            break
        found.append(view := decoded)
    return found
