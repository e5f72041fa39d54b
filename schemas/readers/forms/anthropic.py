"""The content blocks of Anthropic's Messages API."""

from typing import Any

from remand.schemas.event import Source
from remand.schemas.readers.messages import (
    Fields,
    Part,
    call,
    mapping,
    name_of,
    objects,
    result,
    text_of,
)


def read_part(block: Fields) -> list[Part] | None:
    kind, get = text_of(block.get("type")), block.get
    if kind in ("thinking", "redacted_thinking"):
        return []
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        return [call(get("id"), get("name"), get("input"))]
    if kind.endswith("tool_result") and "tool_use_id" in block:
        return _result(kind, block)
    if text := _document_text(block):
        origin = get("source") if kind == "search_result" else get("title")
        return [Source("\n".join(filter(None, [text_of(get("context")), text])), name_of(origin))]
    return None


def returns_documents(content: Any) -> bool:
    """Whether a tool's result among these blocks is made of documents or search results."""
    results = (block for block in objects(content) if block.get("type") == "tool_result")
    inner = (block["content"] for block in results if isinstance(block.get("content"), list))
    return any(_document_text(part) for parts in inner for part in objects(parts))


def _result(kind: str, block: Fields) -> list[Part]:
    call_id, content = block["tool_use_id"], block.get("content")
    body = content if isinstance(content, dict) else {}
    if kind in ("tool_result", "mcp_tool_result"):
        if isinstance(content, list):
            content = [_as_text_block(part) for part in content]
        return [result(call_id, None, content, block.get("is_error"))]
    if text_of(body.get("type")).endswith("_error"):
        return [result(call_id, None, body, is_error=True)]
    if kind == "web_search_tool_result":
        # The pages are encrypted, and only their titles can be read.
        titles = [{key: page.get(key) for key in ("title", "url")} for page in objects(content)]
        return [result(call_id, None, titles)._replace(is_partial=True)]
    return [result(call_id, None, body.get("content") if "web_fetch" in kind else content)]


def _as_text_block(block: Any) -> Any:
    text = _document_text(block) if isinstance(block, dict) else ""
    return {"type": "text", "text": text} if text else block


def _document_text(block: Fields) -> str:
    """Empty unless this is a search result, or a document that is given as text."""
    if block.get("type") not in ("document", "search_result"):
        return ""
    body = block if block["type"] == "search_result" else mapping(block.get("source"))
    if body.get("type") == "text":
        return text_of(body.get("data"))
    content = body.get("content")
    return text_of(content) or "\n".join(text_of(part.get("text")) for part in objects(content))
