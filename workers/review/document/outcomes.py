"""Whether a tool changes anything, and whether a call to it did its job."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Literal

from remand.workers.review.document.records import Field, key_words, read_fields
from remand.workers.review.models.ngrams import chance_of

Outcome = Literal["done", "failed", "empty"]

_READS = re.compile(
    r"\b(?:get|search|find|look ?up|check(?! ?(?:in|out)\b)|read|query|fetch|view|show|describe"
    r"|retrieve|calculate|calculator|think|browse|inspect|grep|glob)\b|^(?:list|count)\b"
    r"|查|搜索|获取|读取|检索"
)
_WRITES = re.compile(
    r"\b(?:create|update|set|add|delete|remove|cancel|book|reserve|send|pay|refund|transfer|buy|modify"
    r"|change|edit|write|mark|reset|toggle)\b"
)
_NAMES_A_VIEW = re.compile(r"\b(?:list|count|status|details|info)$")
_EMPTY = re.compile(r"""\s*(?:\[\s*\]|\{\s*\}|null|None|""|)\s*""")
_SYNTAX = re.compile(r"""["{}\[\]_]|\B'|'\B|(?<=[a-z]{2})(?=[A-Z])""")
_ERROR_KEY = re.compile(
    r"(?:errors?|err|exception|fault|failure|错误)(?: ?(?:message|msg|code|type|reason|信息))?"
)
_SUCCESS_KEY = re.compile(r"(?:is )?(?:ok|success|successful|succeeded|成功)")
_STATUS_KEY = re.compile(r"\b(?:status|state|result|outcome|type)$|状态|结果")
_CODE_KEY = re.compile(r"(?:http )?(?:status )?code|(?:http )?status")
_EXIT_KEY = re.compile(r"(?:exit|return|err|ret) ?(?:code|status)|errno|rc")
_CHANGED_KEY = re.compile(
    r"(?:rows? )?(?:affected|updated|modified|deleted)(?: rows| count)?|rowcount"
)
_FAILED = re.compile(
    r"\b(?:fail\w*|error|declined|denied|rejected|refused|forbidden|unauthori[sz]ed|invalid|aborted"
    r"|conflict|time[d ]*out|unsuccessful|not \w+)\b|失败|拒绝|错误|超时|异常"
)
_NOTHING = ("", "null", "none", "false", "0", "ok", "success")
_MAX_LOOKED_AT = 2000
_MAYBE, _LIKELY, _SURE = 0.42, 0.7, 0.85
_SHORT, _FEW_FIELDS = 300, 12


@lru_cache(maxsize=4096)
def only_reads(tool: str, description: str = "", result: str = "") -> bool:
    """By the verb of its description or its name, or else by how its name and result sound."""
    opening = re.sub(r"^(\w+?)(?:(?<=ch)es|s)\b", r"\1", description[:20].lower())
    if _WRITES.match(opening):
        return False
    words = key_words(tool.replace("-", "_"))
    read, write = _READS.search(words), _WRITES.search(words)
    if read:
        return not write or read.start() < write.start()
    if write:
        # In refund_status the first word is a noun, and in set_status a verb.
        return write[0] in ("refund", "transfer") and bool(_NAMES_A_VIEW.search(words))
    # A description that lists several jobs may start with the one that only looks.
    if _READS.match(opening) and not re.search(r",|\bor\b|[、，或]", description[:40]):
        return True
    return chance_of("look_up", call_in_words(tool, result)) >= _SURE


def call_in_words(tool: str, result: str) -> str:
    """A call as the classifier of look-ups reads it. Where a word stands in the name counts."""
    words = key_words(tool.replace("-", "_")).split() or ["tool"]
    return " ".join([f"{words[0]}first {words[-1]}last", *words, ">", in_words(result)[:80]])


def in_words(result: str) -> str:
    """A result without JSON's punctuation, as the small classifiers read it."""
    return " ".join(_SYNTAX.sub(" ", result[:_MAX_LOOKED_AT]).split())


def outcome_of(result: str, is_read: bool, tool: str) -> Outcome:
    """What a look-up returns may tell of any failure, so only its envelope counts."""
    if _EMPTY.fullmatch(result):
        return "empty"
    return _outcome(result[:_MAX_LOOKED_AT], result[-_SHORT:], is_read, key_words(tool))


@lru_cache(maxsize=4096)
def _outcome(start: str, end: str, is_read: bool, tool: str) -> Outcome:
    # A long result was cut, perhaps inside a string.
    fields = read_fields(start) or read_fields(
        start[: max(start.rfind('", "'), start.rfind('","')) + 1]
    )
    bar = _LIKELY if is_read else _MAYBE
    if not fields:
        texts = {start[:_SHORT], end} if not is_read or len(start) < _SHORT else {start[:80]}
        chance = max(chance_of("failure", in_words(text)) for text in texts)
        return "failed" if chance >= bar else "done"
    envelope = [item for item in fields if len(item.records) <= (1 if is_read else 2)]
    objects = [list(own) for _, own in groupby(envelope, key=lambda item: item.owner)]
    signs = [(own[0], list(_signs(own, len(envelope), is_read, tool))) for own in objects]
    if any(told for _, told in signs):
        failing = [first for first, told in signs if not all(told)]
        passing = [(first, bool(told)) for first, told in signs if all(told)]
        return "done" if all(_has_peer(first, passing) for first in failing) else "failed"
    is_short = len(fields) <= (4 if is_read else _FEW_FIELDS)
    is_short = is_short and any(item.is_string for item in fields)
    return "failed" if is_short and chance_of("failure", in_words(start)) >= bar else "done"


def _has_peer(failing: Field, passing: list[tuple[Field, bool]]) -> bool:
    """Of several like things, some may have failed while the call did its job for the others."""
    return any(
        (other.records != failing.records and other.group == failing.group)
        or (is_told and other.owner != failing.owner and len(other.keys) == len(failing.keys))
        for other, is_told in passing
    )


def _key(item: Field) -> str:
    return key_words(item.keys[-1]) if item.keys else ""


def _is_done_by(key: str, tool: str) -> bool:
    """As `refunded` is by `issue_refund`. For `unlock_door`, `locked: false` is no failure."""
    verb = re.fullmatch(r"(?:is )?(\w{3,}?)(?:l?ed|ied)", key)
    return bool(verb and (not tool or re.search(rf"\b{verb[1]}", tool)))


def _signs(fields: list[Field], size: int, is_read: bool, tool: str) -> Iterator[bool]:
    """For each field that tells, whether the call succeeded."""
    for item in fields:
        key, value = _key(item), key_words(item.value)
        is_top = len(item.keys) == 1 and not (is_read and size > 4)
        if any(_ERROR_KEY.fullmatch(key_words(k)) for k in item.keys[:2]) or key == "is error":
            if is_top or not is_read or size <= 4:
                yield value in _NOTHING
        elif value in ("true", "false") and (
            _SUCCESS_KEY.fullmatch(key) or (not is_read and _is_done_by(key, tool))
        ):
            yield value == "true"
        elif value.lstrip("-").isdigit() and len(value) < 10:
            if _EXIT_KEY.fullmatch(key):
                yield value == "0"
            elif _CHANGED_KEY.fullmatch(key) and not is_read:
                yield value != "0"
            elif _CODE_KEY.fullmatch(key) and (is_top or not is_read) and 100 < int(value) < 600:
                yield int(value) < 400
        elif _STATUS_KEY.search(key) and (is_top or not is_read) and _FAILED.search(value[:40]):
            yield False
        elif _STATUS_KEY.search(key) and tool and not is_read and _is_done_by(value, tool):
            yield True
