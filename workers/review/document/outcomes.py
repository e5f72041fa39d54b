"""Whether a tool changes anything, and whether a call to it did its job."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Literal

from remand.workers.review.document.records import Field, key_words, read_fields
from remand.workers.review.models.ngrams import chance_of

Outcome = Literal["done", "failed", "empty"]

_READ_WORDS = (
    r"get|list|search|find|look ?up|check(?! ?(?:in|out)\b)|read|query|fetch|view|show|describe"
    r"|retrieve|count|calculate|calculator|think|browse|inspect|status|details|info|grep|glob"
)
_HAN_READS = "查|搜索|获取|读取|检索"
_READS = re.compile(rf"\b(?:{_READ_WORDS})\b|{_HAN_READS}")
_DESCRIBES_A_READ = re.compile(
    rf"\b(?:{_READ_WORDS}|return|look)|{_HAN_READS}|返回|^(?:the|an?) ", re.I
)
_ALSO_NOUNS = ("list", "count", "status", "details", "info")
_WRITES = re.compile(
    r"\b(?:create|update|set|add|delete|remove|cancel|book|reserve|send|pay|refund|transfer|buy|modify"
    r"|change|edit|write|mark|reset|toggle)\b"
)
_EMPTY = re.compile(r"""\s*(?:\[\s*\]|\{\s*\}|null|None|""|)\s*""")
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
_MESSAGE_KEY = re.compile(
    r"\b(?:message|msg|detail|reason|result|output|response|text|stderr|status|code)$|信息|原因|结果"
)
_FAILED = re.compile(
    r"\b(?:fail\w*|error|declined|denied|rejected|refused|forbidden|unauthori[sz]ed|invalid|aborted"
    r"|conflict|time[d ]*out|unsuccessful|not \w+)\b|失败|拒绝|错误|超时|异常"
)
_NOTHING = ("", "null", "none", "false", "0", "ok", "success")
_MAX_LOOKED_AT = 2000
_LIKELY = 0.6


@lru_cache(maxsize=4096)
def only_reads(tool: str, description: str = "") -> bool:
    """Whether the tool's name starts its job with a verb of looking, and not one of changing."""
    if _WRITES.match(description[:20].lower().replace("s ", " ", 1)):
        return False
    words = key_words(tool.replace("-", "_"))
    read, write = _READS.search(words), _WRITES.search(words)
    # In join_waiting_list that word is a noun, which only the description can tell.
    if (
        read
        and read[0] in _ALSO_NOUNS
        and read.start()
        and description
        and not _DESCRIBES_A_READ.search(description)
    ):
        return False
    if not read or not write:
        return bool(read)
    # In refund_status the first word is a noun, and in set_status a verb.
    is_noun = write[0] in ("refund", "transfer") and read[0] in ("status", "details", "info")
    return read.start() < write.start() or is_noun


def outcome_of(result: str, is_read: bool, tool: str) -> Outcome:
    """What a look-up returns may tell of any failure, so only its envelope counts."""
    if _EMPTY.fullmatch(result):
        return "empty"
    return _outcome(result[:_MAX_LOOKED_AT], result[-300:], is_read, key_words(tool))


@lru_cache(maxsize=4096)
def _outcome(start: str, end: str, is_read: bool, tool: str) -> Outcome:
    # A long result was cut, perhaps inside a string.
    fields = read_fields(start) or read_fields(
        start[: max(start.rfind('", "'), start.rfind('","')) + 1]
    )
    if not fields:
        texts = {start[:300], end} if not is_read or len(start) < 300 else {start[:80]}
        return "failed" if max(chance_of("failure", text) for text in texts) >= _LIKELY else "done"
    envelope = [item for item in fields if len(item.records) <= (1 if is_read else 2)]
    by_record = groupby(envelope, key=lambda item: item.records[:1])
    signs = [list(_signs(list(own), len(envelope), is_read, tool)) for _, own in by_record]
    if any(signs):
        # Of a list of records, some may have failed while the call as a whole did its job.
        return "done" if any(map(all, signs)) else "failed"
    told = [item.value for item in envelope if item.is_string and _MESSAGE_KEY.search(_key(item))]
    is_failure = len(fields) <= 6 and told and chance_of("failure", " ".join(told)) >= _LIKELY
    return "failed" if is_failure else "done"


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
