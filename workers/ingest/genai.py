"""OpenTelemetry's GenAI conventions. They are in development, so the names are our own copy."""

from typing import Any

from remand.workers.ingest.attributes import objects, text, tool_call, tool_result
from remand.workers.ingest.span import Span
from remand.workers.ingest.turn import document_source


def read_genai(span: Span, attributes: dict[str, Any]) -> None:
    def get(name: str) -> Any:
        return attributes.get(f"gen_ai.{name}")

    span.agent = text(get("agent.name"))
    span.conversation_id = text(get("conversation.id") or attributes.get("session.id"))
    span.model = text(get("response.model") or get("request.model"))
    match get("operation.name"):
        case "chat" | "generate_content" | "text_completion":
            span.kind = "model"
        case "invoke_agent" | "invoke_workflow":
            span.kind = "agent"
        case "execute_tool" if get("tool.call.result") is not None:
            name, call_id = text(get("tool.name")), text(get("tool.call.id"))
            span.found = [tool_result(name, call_id, get("tool.call.result"))]
        case None if get("output.messages"):
            span.kind = "model"

    span.query = text(get("retrieval.query.text"))
    for document in objects(get("retrieval.documents")):
        # The convention defines only an id and a score. These are the usual names for the rest.
        if content := text(document.get("content") or document.get("text")):
            metadata = document.get("metadata")
            metadata = metadata if isinstance(metadata, dict) else document
            span.found.append(
                document_source(content, metadata, document.get("id"), document.get("score"))
            )
        else:
            span.textless_documents += 1

    if span.kind != "other":
        _read_input(span, objects(get("system_instructions")), objects(get("input.messages")))
        if replies := objects(get("output.messages")):
            # A model's messages are alternatives, and an agent's are its steps.
            _read_output(span, replies[0] if span.kind == "model" else replies[-1])
        if span.tool_calls:
            span.tools = objects(get("tool.definitions"))


def _read_input(
    span: Span, instructions: list[dict[str, Any]], messages: list[dict[str, Any]]
) -> None:
    if instructions:
        span.messages.append(("system", _text(instructions) or ""))
    names = {}
    for message in messages:
        parts = objects(message.get("parts"))
        role = text(message.get("role")) or ""
        span.messages.append(("assistant" if role == "model" else role, _text(parts) or ""))
        for part in parts:
            call_id = text(part.get("id"))
            if part.get("type") == "tool_call":
                names[call_id] = text(part.get("name"))
            elif part.get("type") == "tool_call_response":
                result = part.get("response", part.get("result"))
                span.given.append(tool_result(names.get(call_id), call_id, result))


def _read_output(span: Span, message: dict[str, Any]) -> None:
    parts = objects(message.get("parts"))
    # A streamed reply may be recorded as a part for each chunk.
    span.output = _text(parts, separator="")
    span.tool_calls = [
        tool_call(part.get("id"), part.get("name"), part.get("arguments"))
        for part in parts
        if part.get("type") == "tool_call"
    ]


def _text(parts: list[dict[str, Any]], separator: str = "\n") -> str | None:
    texts = [
        part["content"]
        for part in parts
        if part.get("type") == "text" and isinstance(part.get("content"), str)
    ]
    return separator.join(texts) if texts else None
