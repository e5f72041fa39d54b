"""Evidence that a message holds beside its content: citations, retrieved passages and files."""

from typing import Any

from remand.schemas.content import is_parts, strings
from remand.schemas.readers.messages import (
    Fields,
    Part,
    Unread,
    document,
    first_of,
    mapping,
    objects,
    text_of,
    withheld,
)
from remand.schemas.readers.source_fields import TEXT_KEYS, find_sources

# A hosted search may put these on a completion, and not on its message.
RESPONSE_KEYS = ("citations", "search_results")
_FILE_KEYS = ("images", "files", "attachments", "experimental_attachments")
_USUAL_KEYS = frozenset({"role", "content", "parts", "tool_calls", "tool_call_id", "name", "type"})


def read_attachments(message: Fields, role: str | None) -> list[Part]:
    if role == "tool" or message.keys() <= _USUAL_KEYS:
        return []
    # Azure OpenAI puts what it retrieved from the caller's data here.
    if "citations" in (context := mapping(message.get("context"))):
        message = message | {"context": context["citations"]}
    passages, unread = find_sources(message)
    parts = [_passage(one) for one in passages if one]
    is_cited = (
        any(next(strings("", message.get(name)), None) for name in unread)
        or (not passages and bool(message.get("citations")))
        or any("url_citation" in note for note in objects(message.get("annotations")))
    )
    if role == "assistant":
        return [*parts, *[withheld("citations")] * is_cited]
    return [*parts, *[Unread("file")] * (is_cited or any(map(message.get, _FILE_KEYS)))]


def cites_documents(output: Any) -> bool:
    """Whether a text among these content parts cites a file, a page or a document."""
    return is_parts(output) and any(
        part.get("citations") or part.get("annotations") or cites_documents(part.get("content"))
        for part in objects(output)
    )


def _passage(passage: str | Fields) -> Part:
    if isinstance(passage, str):
        return document(passage, {})
    if not (text := text_of(first_of(passage, TEXT_KEYS))):
        return Unread("document")
    origin = first_of(passage, ("source", "filepath", "url", "title"))
    return document(text, mapping(passage.get("metadata")) or passage | {"source": origin})
