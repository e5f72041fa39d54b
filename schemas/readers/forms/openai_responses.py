"""The items of OpenAI's Responses API that aren't messages: calls, results and hosted tools."""

from typing import Any

from remand.schemas.readers.messages import (
    Call,
    Fields,
    Part,
    Result,
    call,
    document,
    mapping,
    name_of,
    objects,
    result,
    text_of,
)

_NO_EVIDENCE = (
    *("reasoning", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response"),
    *("tool_search_call", "tool_search_output", "additional_tools", "compaction_trigger"),
)
_CLIENT_TOOLS = ("shell_call", "local_shell_call", "apply_patch_call", "computer_call")


def read_part(item: Fields) -> list[Part] | None:
    kind, get = text_of(item.get("type")), item.get
    call_id, failed = get("call_id") or get("id"), get("status") == "failed"
    if kind in _NO_EVIDENCE:
        return []
    if kind == "function_call":
        return [call(call_id, get("name"), get("arguments"))]
    if kind == "custom_tool_call":
        return [Call(name_of(call_id), text_of(get("name")), get("input"), free_form=True)]
    if kind in _CLIENT_TOOLS:
        return [call(call_id, kind.removesuffix("_call"), get("action") or get("operation"))]
    if kind.endswith("_call_output"):
        return [result(call_id, get("name"), get("output"), failed)]
    if kind == "mcp_call":
        returned = result(call_id, None, get("error") or get("output"), failed or get("error"))
        return [call(call_id, get("name"), get("arguments")), returned]
    if kind == "code_interpreter_call":
        outputs = objects(get("outputs"))
        logs = [output.get("logs") for output in outputs]
        returned = _hosted(call_id, logs, failed, is_withheld=get("outputs") is None)
        return [call(call_id, "code_interpreter", {"code": get("code")}), returned]
    if kind in ("file_search_call", "web_search_call"):
        return _search(kind.removesuffix("_call"), item, failed)
    return None


def _hosted(call_id: Any, texts: list[Any], failed: bool, *, is_withheld: bool) -> Result:
    """A hosted tool's results are sent only if the request's `include` names them."""
    is_partial = (is_withheld and not failed) or not all(isinstance(t, str) for t in texts)
    return result(call_id, None, "\n".join(map(text_of, texts)), failed)._replace(
        is_partial=is_partial
    )


def _search(name: str, item: Fields, failed: bool) -> list[Part]:
    action = mapping(item.get("action"))
    asked = {"queries": item.get("queries") or action.get("queries") or action.get("query")}
    parts: list[Part] = [call(item.get("id"), name, asked)]
    for found in objects(item.get("results")):
        origin = found.get("filename") or found.get("url")
        metadata = {**mapping(found.get("attributes")), "source": origin}
        text = text_of(found.get("text") or found.get("snippet"))
        parts.append(document(text, metadata, found.get("file_id"), found.get("score")))
    # The model reads more of a web page than its snippet.
    is_withheld = item.get("results") is None or name == "web_search"
    return [*parts, _hosted(item.get("id"), [], failed, is_withheld=is_withheld)]
