"""Fields that hold the sources under another name, or that may hold them."""

import re
from functools import lru_cache
from typing import Any

from remand.schemas.content import strings
from remand.schemas.readers.messages import Fields

# Case and underscores don't count.
SOURCE_NAMES = (
    *("sources", "retrieved_contexts", "retrieved_context", "retrieval_context", "contexts"),
    *("context", "source_documents", "retrieved_documents", "documents", "passages"),
)
TEXT_KEYS = ("text", "content", "page_content", "pageContent")
_KEYS = frozenset(name.replace("_", "") for name in SOURCE_NAMES)
_RESULTS = "observation|(tool|function).?(result|output|response)|intermediate.?step"
_MAY_HOLD_RESULTS = re.compile(_RESULTS)
_MAY_HOLD_SOURCES = re.compile(
    "source|context|retriev|document|docs|passage|chunk|snippet|evidence|knowledge|citation|"
    f"grounding|search.?(result|output|response)|{_RESULTS}"
)
_SETTINGS = ("config", "options", "settings", "management")
_MAX_NAME_CHARS = 64
_WORDS = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff].*?[\u3400-\u9fff]{2}")


@lru_cache(maxsize=1024)
def may_hold_sources(name: str) -> bool:
    name = name[:_MAX_NAME_CHARS].lower()
    return not name.endswith(_SETTINGS) and bool(_MAY_HOLD_SOURCES.search(name))


def may_hold_results(name: str) -> bool:
    return bool(_MAY_HOLD_RESULTS.search(name[:_MAX_NAME_CHARS].lower()))


def find_sources(record: Fields) -> tuple[list[Any], list[str]]:
    """The passages under any known name, and the other fields that may hold evidence.

    Beside passages, only a tool's results count: the rest mostly describe the retrieval.
    """
    names = [name for name in record if may_hold_sources(name) and record[name]]
    known = {_key(n): n for n in names if _key(n) in _KEYS and _is_passages(record[n])}
    if "retrievalcontext" in known:
        # DeepEval's `context` is the ideal one, and not what the agent saw.
        known.pop("context", None)
    passages: list[Any] = []
    for name in known.values():
        seen = set(map(str, passages))
        passages += [one for one in _listed(record[name]) if not seen or str(one) not in seen]
    unread = (name for name in names if not known or may_hold_results(name))
    return passages, [name[:_MAX_NAME_CHARS] for name in unread if not _is_tag(name, record[name])]


def has_words(value: Any) -> bool:
    """Whether it holds prose, and not only ids, numbers and names."""
    return any(_WORDS.search(text[:200]) for _, text in strings("", value))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _key(name: str) -> str:
    return re.sub("[ _-]", "", name).lower()


def _is_passages(value: Any) -> bool:
    return all(
        item is None
        or isinstance(item, str)
        or (isinstance(item, dict) and not item.keys().isdisjoint(TEXT_KEYS))
        for item in _listed(value)
    )


def _is_tag(name: str, value: Any) -> bool:
    """Such as `context_id: 7`, or `source: {app: web}`, which says where the record came from."""
    holds_records = any(type(v) is dict for v in _listed(value))
    if holds_records and not (isinstance(value, dict) and name.lower().endswith("source")):
        return False
    return not has_words(value)
