"""Fields that hold the sources under another name, or that may hold them."""

import re
from functools import lru_cache
from typing import Any

from remand.schemas.content import strings
from remand.schemas.readers.messages import Fields

# In order of preference: DeepEval's `context` is the ideal one, and its `retrieval_context` what
# the agent saw. Case and underscores don't count.
SOURCE_NAMES = (
    *("sources", "retrieved_contexts", "retrieved_context", "retrieval_context", "contexts"),
    *("context", "source_documents", "retrieved_documents", "documents", "passages"),
)
TEXT_KEYS = ("text", "content", "page_content", "pageContent")
_RANKS = {name.replace("_", ""): rank for rank, name in enumerate(SOURCE_NAMES)}
_MAY_HOLD_SOURCES = re.compile(
    "source|context|retriev|document|docs|passage|chunk|snippet|evidence|knowledge|citation|"
    "grounding|observation|(search|tool|function).?(result|output|response)|intermediate.?step"
)
_MAX_NAME_CHARS = 64
_WORDS = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff].*?[\u3400-\u9fff]{2}")


@lru_cache(maxsize=1024)
def may_hold_sources(name: str) -> bool:
    is_own = name in ("sources", "label_spans")
    return not is_own and bool(_MAY_HOLD_SOURCES.search(name[:_MAX_NAME_CHARS].lower()))


def find_sources(record: Fields) -> tuple[Any, list[str]]:
    """The sources of a record that has no `sources`, or else the fields that may hold them."""
    names = [name for name in record if may_hold_sources(name) and record[name]]
    known = {_RANKS[key]: name for name in names if (key := _key(name)) in _RANKS}
    for _, name in sorted(known.items()):
        if _is_passages(record[name]):
            return record[name], []
    return None, [name[:_MAX_NAME_CHARS] for name in names if not _is_tag(name, record[name])]


def _key(name: str) -> str:
    return re.sub("[ _-]", "", name).lower()


def _is_passages(value: Any) -> bool:
    return all(
        item is None
        or isinstance(item, str)
        or (isinstance(item, dict) and not item.keys().isdisjoint(TEXT_KEYS))
        for item in (value if isinstance(value, list) else [value])
    )


def _is_tag(name: str, value: Any) -> bool:
    """Such as `context_id: 7`, or `source: {app: web}`, which says where the record came from."""
    holds_records = any(type(v) is dict for v in (value if isinstance(value, list) else [value]))
    if holds_records and not (isinstance(value, dict) and name.lower().endswith("source")):
        return False
    return not any(_WORDS.search(text[:200]) for _, text in strings("", value))
