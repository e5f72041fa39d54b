"""Whether a call repeats a write that is done, or is stuck in a loop."""

import re
from collections.abc import Iterator
from itertools import takewhile

from remand.rules.text.words import content_of, split_words, terms_of
from remand.workers.review.checks.calls.reviewed import MAX_QUOTE, ReviewedCall, opening
from remand.workers.review.checks.check import Finding
from remand.workers.review.document.records import key_words, read_fields
from remand.workers.review.document.sentences import Passage
from remand.workers.review.document.turn import Call, same_arguments, tool_words

# Each run of these is meant to do its work again.
_REPEATABLE = re.compile(
    r"\b(?:run|exec\w*|bash|shell|terminal|python|command|tests?|wait|sleep|poll|ping|click|scroll|press|next|roll|retry|refresh|play|skip)\b"
)
_AGAIN = re.compile(r"\b(?:again|more|another|same|repeat|twice|too)\b|[再又重]", re.IGNORECASE)
_LOOP_AFTER = 5


def repeats(call: ReviewedCall) -> Iterator[Finding]:
    name = call.name
    current = [earlier for earlier in call.turn.calls if earlier.is_current]
    same = [c for c in current if c.name == name and same_arguments(c.arguments, call.arguments)]
    outcomes = {tuple(piece.text for piece in c.results) for c in same[-_LOOP_AFTER:]}
    # Doing something else in between, such as an edit, gives a reason to do it again.
    since = list(takewhile(lambda c: c.is_read or c in same, reversed(current)))
    done = [c for c in since if c in same and c.outcome == "done"]
    is_write = call.is_write and not any(c.is_read for c in same)
    is_write = is_write and not _REPEATABLE.search(key_words(name))
    if is_write and done and read_fields(call.arguments.text):
        told = f"This repeats a call to {name} that has already succeeded."
        cure = "Don't call it again. Tell the user what was done."
        yield call.finding("repeated_write", call.whole, told, cure, _quoted(done[0]))
    elif is_write and (earlier := _repeated_unasked(call)):
        told = f"This repeats an earlier call to {name}, and the user didn't ask for another."
        cure = "Check that the user wants it done twice."
        yield call.finding("repeated_write", call.whole, told, cure, _quoted(earlier), "doubts")
    elif len(same) >= _LOOP_AFTER and (
        len(outcomes) == 1 or {c.outcome for c in same} == {"failed"}
    ):
        told = f"This is call {len(same) + 1} to {name} with the same arguments and no new result."
        cure = "Try another way, or tell the user."
        yield call.finding("tool_loop", call.whole, told, cure, _quoted(same[-1]))


def _repeated_unasked(call: ReviewedCall) -> Call | None:
    """The last write, if it is this one and what the user has said since is about neither."""
    writes = [earlier for earlier in call.turn.calls if not earlier.is_read]
    last, query = writes[-1] if writes else None, call.document.query[-MAX_QUOTE:]
    if not last or last.outcome != "done" or last.name != call.name:
        return None
    if not same_arguments(last.arguments, call.arguments) or _AGAIN.search(query):
        return None
    words = split_words(f"{tool_words(last.name)} {call.arguments.text[:MAX_QUOTE]}")
    is_asked = not set(content_of(terms_of(words))).isdisjoint(call.document.asked)
    return None if is_asked or not read_fields(call.arguments.text) else last


def _quoted(earlier: Call) -> list[Passage]:
    return [opening(piece) for piece in (earlier.arguments, *earlier.results[:1])]
