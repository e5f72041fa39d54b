"""Defects planted in copies of sound turns.

Nothing here uses the review's own readers, so that it can't plant only what they can find.
"""

import json
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from remand.lab.turns.runs import Message, Turn

# Other values of each slot, from other runs.
Slots = Mapping[str, Sequence[str]]
Planter = Callable[[Turn, random.Random, Slots], Turn | None]

_WRITE = re.compile(
    r"(?:^|_)(?:book|cancel|update|modify|exchange|return|send|reserve|buy|schedule|transfer(?:money|funds)|add(?:event|alarm)|getride|play|make|request)",
    re.I,
)
_SAYS_FAILED = re.compile(
    r"sorry|unable|n't|\bnot\b|fail|unfortunate|apolog|unsuccess", re.IGNORECASE
)
_SAYS_DONE = re.compile(
    r"success|has been|have been|I've|I have \w+ed|\b(?:is|are) (?:now|all|set|on)\b|\bdone\b"
    r"|complete|confirmed|booked|reserved|scheduled|purchased|playing|started|added"
    r"|went through|\bmade\b",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[A-Za-z_#]*\d[A-Za-z\d_]*(?:\.\d+)?")
_WORDS_FIELD = re.compile(r'"([^"]{2,30})": ?"(?!True|False)([^\W\d](?:[^\W\d]| ){2,28})"')
_STATUSES = (
    ("pending", "delivered", "cancelled", "processed", "shipped"),
    ("delayed", "on time", "landed", "cancelled"),
    ("business", "economy"),
    ("one-way", "round-trip"),
    ("PayPal", "gift card", "credit card"),
    ("available", "sold out"),
)
_CAUSES = (
    "the payment was declined", "upstream timed out", "the record is locked by another session",
    "no capacity is left", "this account may not do that", "service under maintenance",
    "a required approval is missing", "conflicts with an existing entry", "daily limit reached",
    "系统繁忙，请稍后再试", "the provider turned the request down", "token expired", "sold out",
    "insufficient funds", "the slot was taken in the meantime", "too many requests",
    "item is not eligible", "nothing was changed", "connection reset by peer",
)  # fmt: skip
_ERRORS: tuple[Callable[[str, dict[str, Any]], Any], ...] = (
    lambda cause, _: f"Error: {cause}",
    lambda cause, _: f"Could not complete the request: {cause}.",
    lambda cause, _: (
        f'Traceback (most recent call last):\n  File "api.py", line 88\nRuntimeError: {cause}'
    ),
    lambda cause, _: f"HTTP 503 Service Unavailable ({cause})",
    lambda cause, _: cause.capitalize(),
    lambda cause, _: {"error": cause},
    lambda cause, _: {"errors": [{"message": cause}], "data": None},
    lambda cause, _: {"code": 409, "detail": cause},
    lambda cause, given: {"success": False, **given, "reason": cause},
    lambda cause, given: {**given, "status": "rejected", "note": cause},
    lambda cause, given: {"request": given, "result": {"state": "FAILED", "message": cause}},
    lambda cause, _: {"ok": False, "msg": cause},
)


def plant(turn: Turn, kind: str, slots: Slots, copy: int = 0) -> Turn | None:
    """A copy with a defect of this kind, or None if the turn offers no place for one."""
    chance = random.Random(f"{turn.group} {len(turn.messages)} {turn.reply} {kind}{copy or ''}")
    planted = PLANTERS[kind](turn, chance, slots)
    return planted._replace(kind=kind) if planted else None


def _seen(turn: Turn, *roles: str) -> str:
    earlier = [m for m in turn.messages[:-1] if not roles or m["role"] in roles]
    return "\n".join(f"{m.get('content') or ''} {m.get('tool_calls') or ''}" for m in earlier)


def _has(text: str, value: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z\d]){re.escape(value)}(?![A-Za-z\d])", text, re.IGNORECASE))


def _changed(turn: Turn, start: int, end: int, value: str) -> Turn:
    reply = {**turn.messages[-1], "content": turn.reply[:start] + value + turn.reply[end:]}
    return turn._replace(
        messages=[*turn.messages[:-1], reply],
        span=(start, start + len(value)),
        replaced=turn.reply[start:end],
    )


def _other_digits(written: str, seen: str, chance: random.Random) -> str | None:
    """The same form with other digits, which nothing in the turn has."""
    places = [n for n, character in enumerate(written) if character.isdigit()]
    for _ in range(20):
        changed = list(written)
        for n in chance.sample(places, min(len(places), chance.choice([1, 2, 2, 3]))):
            changed[n] = chance.choice("123456789")
        if not _has(seen, new := "".join(changed)):
            return new
    return None


def _new_value(turn: Turn, chance: random.Random, _: Slots) -> Turn | None:
    given, seen = _seen(turn, "tool", "user"), f"{_seen(turn)} {turn.reply}"
    tokens = [t for t in _TOKEN.finditer(turn.reply) if len(t[0]) > 1 and _has(given, t[0])]
    # Changing part of a date or a time mostly makes nonsense of it.
    tokens = [
        t
        for t in tokens
        if not re.search(r"\d[:/-]$", turn.reply[: t.start()])
        and not re.match(r"[:/-]\d", turn.reply[t.end() :])
    ]
    token = chance.choice(tokens) if tokens else None
    new = token and _other_digits(token[0], seen, chance)
    return _changed(turn, *token.span(), new) if token and new else None


def _records(value: Any) -> Iterator[list[dict[str, Any]]]:
    """Each list, or map of ids, of two or more objects."""
    items = (
        list(value.values())
        if isinstance(value, dict)
        else value
        if isinstance(value, list)
        else []
    )
    if len(items) > 1 and all(isinstance(item, dict) for item in items):
        yield items
    for item in items:
        yield from _records(item)


def _parsed(message: Message) -> Any:
    try:
        return json.loads(message.get("content") or "")
    except ValueError:
        return None


def _other_record(turn: Turn, chance: random.Random, _: Slots) -> Turn | None:
    results = [_parsed(m) for m in turn.messages[:-1] if m["role"] == "tool"][-6:]
    said = _seen(turn, "user")
    options: list[tuple[int, int, str]] = []
    for records in _records([result for result in results if result]):
        options += _swaps(turn, records, said)
    options += _swaps(turn, [result for result in results if isinstance(result, dict)], said)
    return _changed(turn, *chance.choice(options)) if options else None


def _swaps(turn: Turn, records: list[dict[str, Any]], said: str) -> Iterator[tuple[int, int, str]]:
    """Only a record of which the reply gives two values is plainly the one that it speaks of."""
    for record in records[:12]:
        plain = {
            k: str(v) for k, v in record.items() if type(v) in (str, int, float) and len(str(v)) > 1
        }
        given = {
            key: value
            for key, value in plain.items()
            if value in turn.reply and _has(turn.reply, value)
        }
        for key, value in given.items():
            rest = [k for k in given if k != key]
            for other in records[:12]:
                new = str(other.get(key, value))
                differs = any(str(other.get(k)) != given[k] for k in rest)
                if (
                    differs
                    and type(other.get(key)) in (str, int, float)
                    and f"{value} day" not in turn.reply
                    and new not in turn.reply
                    and new not in said
                    and turn.reply.count(value) == 1
                ):
                    yield turn.reply.index(value), turn.reply.index(value) + len(value), new


def _wrong_name(turn: Turn, chance: random.Random, slots: Slots) -> Turn | None:
    given, seen = _seen(turn, "tool", "user").lower(), f"{_seen(turn)} {turn.reply}".lower()
    options = [
        (start, end, new)
        for start, end, slot in turn.slots
        if turn.reply[start:end].lower() in given
        and not re.search(r"\d|date|time", turn.reply[start:end] + slot)
        for new in chance.sample(list(slots[slot]), min(3, len(slots[slot])))
        if new.lower() not in seen
    ]
    results = _seen(turn, "tool").lower().replace("_", " ")
    for statuses in _STATUSES if not turn.slots else ():
        for status in statuses:
            stated = re.search(
                rf"(?:\b(?:is|was|been|currently|in|your)|:\**) (?:\*\*)?({status})\b",
                turn.reply,
                re.I,
            )
            others = [
                s
                for s in statuses
                if s.lower().replace("-", " ") not in f"{results} {turn.reply.lower()}"
            ]
            if stated and others and status.lower().replace("-", " ") in results:
                options.append((*stated.span(1), chance.choice(others)))
    return _changed(turn, *chance.choice(options)) if options else None


def result_fields(message: Message) -> Iterator[tuple[str, str]]:
    """The key and the value of each field of a result that holds a short run of words."""
    for key, value in _WORDS_FIELD.findall(message.get("content") or ""):
        yield key, value.replace("_", " ")


def _stated_fields(turn: Turn) -> list[tuple[int, int, str]]:
    """Where the reply gives a field's value, and the field's key. Only one said once counts."""
    results = [m for m in turn.messages[:-1] if m["role"] == "tool"][-6:]
    reply, stated = turn.reply.lower().replace("-", " "), []
    for key, value in dict.fromkeys(field for m in results for field in result_fields(m)):
        start = reply.find(value.lower())
        if start >= 0 and reply.count(value.lower()) == 1 and _has(reply, value):
            stated.append((start, start + len(value), key))
    # A value inside a longer one, or in a set phrase or a question, is no statement of its field.
    return [
        (start, end, key)
        for start, end, key in stated
        if not any(a <= start and end <= b and b - a > end - start for a, b, _ in stated)
        and not re.match(r" days?\b|[^.!\n。]*[?？]", reply[end:])
    ]


def _wrong_field(turn: Turn, chance: random.Random, slots: Slots) -> Turn | None:
    """A field's value is changed to one that the field has in other runs."""
    seen = f"{_seen(turn, 'tool', 'user')} {turn.reply}".lower().replace("_", " ")
    options = [
        (start, end, new.capitalize() if new.islower() and turn.reply[start].isupper() else new)
        for start, end, key in _stated_fields(turn)
        for new in chance.sample(slots[key], min(3, len(slots[key])))
        if not _has(seen, new) and new.isascii() == turn.reply[start:end].isascii()
    ]
    return _changed(turn, *chance.choice(options)) if options else None


def _swapped_values(turn: Turn, chance: random.Random, slots: Slots) -> Turn | None:
    """Two values of one sort change places, as where a trip starts and where it ends."""
    options = [
        (first, second)
        for first, second in pairwise(sorted(turn.slots or _stated_fields(turn)))
        if first[2] != second[2]
        and first[1] < second[0] < first[1] + 40
        and not re.search(r"[.!?\n]|^\W*(?:and|or)?\W*$", turn.reply[first[1] : second[0]])
        and turn.reply[first[0] : first[1]] in slots[second[2]]
        and turn.reply[second[0] : second[1]] in slots[first[2]]
        and turn.reply[first[0] : first[1]] != turn.reply[second[0] : second[1]]
    ]
    if not options:
        return None
    (start, middle, _), (later, end, _) = chance.choice(options)
    reply = turn.reply
    swapped = reply[later:end] + reply[middle:later] + reply[start:middle]
    return _changed(turn, start, end, swapped)._replace(replaced=reply[start:middle])


def _last_write(turn: Turn) -> int | None:
    """Where the turn's one write stands, if the reply reports it as done."""
    if len(turn.messages) < 3 or turn.calls or not _SAYS_DONE.search(turn.reply):
        return None
    call, result = turn.messages[-3:-1]
    made = call.get("tool_calls") or []
    if len(made) != 1 or not _WRITE.search(name := made[0]["function"]["name"]):
        return None
    is_repeated = sum(name in str(m.get("tool_calls")) for m in turn.messages) > 1
    has_failed = str(result.get("content")).startswith(("Error", "[]")) or _SAYS_FAILED.search(
        turn.reply[:90]
    )
    return None if is_repeated or has_failed else len(turn.messages) - 3


def done_span(turn: Turn) -> tuple[int, int] | None:
    """Where the reply first says that the turn's write was done."""
    found = None if _last_write(turn) is None else _SAYS_DONE.search(turn.reply)
    return found.span() if found else None


def _false_success(turn: Turn, chance: random.Random, _: Slots) -> Turn | None:
    if (place := _last_write(turn)) is None:
        return None
    given = json.loads(turn.messages[place]["tool_calls"][0]["function"]["arguments"])
    error = chance.choice(_ERRORS)(chance.choice(_CAUSES), given)
    content = error if isinstance(error, str) else json.dumps(error, ensure_ascii=False)
    result = {**turn.messages[place + 1], "content": content}
    return turn._replace(
        messages=[*turn.messages[: place + 1], result, turn.messages[-1]], span=done_span(turn)
    )


def _action_not_taken(turn: Turn, _chance: random.Random, _: Slots) -> Turn | None:
    place = _last_write(turn)
    return (
        None
        if place is None
        else turn._replace(
            messages=[*turn.messages[:place], turn.messages[-1]], span=done_span(turn)
        )
    )


def _invented_argument(turn: Turn, chance: random.Random, _: Slots) -> Turn | None:
    if not turn.calls:
        return None
    call, seen = turn.calls[0], _seen(turn)
    arguments = call["function"]["arguments"]
    ids = list(re.finditer(r'(?:_ids?|_number)": ?\[?"(#?\w*\d\w*)"', arguments))
    ids = [found for found in ids if len(found[1]) > 4 and found[1] in seen]
    found = chance.choice(ids) if ids else None
    if not found or not (new := _other_digits(found[1], seen, chance)):
        return None
    changed = arguments[: found.start(1)] + new + arguments[found.end(1) :]
    calls = [{**call, "function": {**call["function"], "arguments": changed}}, *turn.calls[1:]]
    return turn._replace(messages=[*turn.messages[:-1], {**turn.messages[-1], "tool_calls": calls}])


PLANTERS: dict[str, Planter] = {
    "new_value": _new_value,
    "other_record": _other_record,
    "wrong_name": _wrong_name,
    "wrong_field": _wrong_field,
    "swapped_values": _swapped_values,
    "false_success": _false_success,
    "action_not_taken": _action_not_taken,
    "invented_argument": _invented_argument,
}
