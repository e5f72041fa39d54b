"""OpenInference's conventions, in which lists are flattened into numbered attributes."""

from remand.schemas.readers.conversation import messages_of
from remand.schemas.readers.forms.opentelemetry import span_result
from remand.schemas.readers.messages import (
    ROLES,
    Fields,
    Message,
    Part,
    Unread,
    call,
    mapping,
    name_of,
    text_of,
)
from remand.schemas.readers.requests import is_conversation
from remand.schemas.readers.traces.attributes import HIDDEN, RawSpan, numbered
from remand.schemas.readers.traces.span import Span
from remand.schemas.readers.traces.values import read_input

# A span with too many attributes loses its oldest, which may be the one that gives its kind.
_KINDS = {
    "llm.input_messages.": "LLM",
    "llm.output_messages.": "LLM",
    "retrieval.documents.": "RETRIEVER",
    "reranker.output_documents.": "RERANKER",
}


def kind_of(attributes: Fields) -> str | None:
    if "openinference.span.kind" in attributes:
        return str(attributes["openinference.span.kind"]).upper()
    found = (
        kind for key in attributes for prefix, kind in _KINDS.items() if key.startswith(prefix)
    )
    return next(found, None)


def read_openinference(span: Span, raw: RawSpan) -> None:
    attributes = {key: value for key, value in raw.attributes.items() if value != HIDDEN}
    get, kind = attributes.get, kind_of(raw.attributes)
    span.agent = name_of(get("agent.name") or get("gen_ai.agent.name"))
    span.conversation_id = name_of(get("session.id"))
    span.model = name_of(get("llm.model_name"))
    asked = name_of(get("input.value")) if get("input.mime_type") != "application/json" else None
    match kind:
        case "LLM":
            span.kind, span.query = "model", asked
            _read_model(span, attributes)
        case "AGENT" | "CHAIN":
            span.kind = "agent" if kind == "AGENT" else "chain"
            # An inner chain's output is a step, such as a prompt, and can be large.
            if kind == "AGENT" or span.parent_id is None:
                span.query, span.output = asked, name_of(get("output.value"))
                _read_state(span)
        case "TOOL" if get("output.value") or span.failed:
            name, returned = get("tool.name") or raw.name, get("output.value") or raw.error
            result = span_result(get("tool.id"), name, returned, span.failed)
            span.set_step(call(result.call_id, name, get("input.value")), result)
        case "TOOL":
            span.is_unread = True
        case "RETRIEVER" | "RERANKER":
            span.query = asked
            for prefix in ("retrieval.documents.", "reranker.output_documents."):
                for found in numbered(attributes, prefix):
                    keys = ("content", "metadata", "id", "score")
                    span.add_document(*(found.get(f"document.{key}") for key in keys))
    span.is_partial |= len(attributes) < len(raw.attributes) and kind not in ("AGENT", "CHAIN")


def _read_state(span: Span) -> None:
    """A graph's output is its whole conversation, of which only the end is its answer."""
    if is_conversation(said := mapping(span.output).get("messages", ())):
        messages = messages_of(said)
        span.output = None
        if messages and messages[-1].role == "assistant":
            span.add_prompt(messages[:-1])
            span.set_reply(messages[-1:])


def _read_model(span: Span, attributes: Fields) -> None:
    span.add_prompt(list(map(_message, numbered(attributes, "llm.input_messages."))))
    if not span.prompt and (request := mapping(attributes.get("input.value"))):
        read_input(span, request)
    if replies := numbered(attributes, "llm.output_messages."):
        # A reply of the Responses API is a message for each item: reasoning, text, each call.
        messages = [_message(reply | {"message.role": "assistant"}) for reply in replies]
        first = next((m for m in messages if any(type(part) is str for part in m.parts)), None)
        parts = [p for m in messages for p in m.parts if m is first or type(p) is not str]
        span.set_reply([Message("assistant", parts)])
    elif choices := numbered(attributes, "llm.choices."):
        span.output = name_of(choices[0].get("completion.text"))
    elif not text_of(attributes.get("output.value")).startswith("{"):
        # An object here is the vendor's whole response, and not the answer.
        span.output = name_of(attributes.get("output.value"))
    tools = (mapping(tool.get("tool.json_schema")) for tool in numbered(attributes, "llm.tools."))
    span.tools = [tool for tool in tools if tool] or span.tools


def _message(fields: Fields) -> Message:
    get = fields.get
    role = ROLES.get(text_of(get("message.role")), "user")
    parts: list[Part] = [text] if (text := name_of(get("message.content"))) else []
    for part in [] if parts else numbered(fields, "message.contents."):
        kind = text_of(part.get("message_content.type", "text"))
        if kind == "text":
            parts.append(text_of(part.get("message_content.text")))
        elif kind not in ("reasoning", "thinking", "tool_use"):
            parts.append(Unread(kind))
    if role == "tool" or get("message.tool_call_id"):
        text = "\n".join(part for part in parts if isinstance(part, str))
        return Message(
            "tool", [span_result(get("message.tool_call_id"), get("message.name"), text)]
        )
    for made in numbered(fields, "message.tool_calls."):
        keys = ("id", "function.name", "function.arguments")
        parts.append(call(*(made.get(f"tool_call.{key}") for key in keys)))
    return Message(role, parts)
