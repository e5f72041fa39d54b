"""OpenTelemetry's GenAI conventions. They are in development, so the names are our own copy."""

from typing import Any

from remand.schemas.readers.conversation import messages_of
from remand.schemas.readers.forms.opentelemetry import span_result
from remand.schemas.readers.messages import Fields, call, name_of, objects, text_of
from remand.schemas.readers.traces.attributes import is_cut_off
from remand.schemas.readers.traces.span import Span

_JSON_ATTRIBUTES = ("input.messages", "output.messages", "retrieval.documents")


def read_genai(span: Span, attributes: Fields, error: str | None = None) -> None:
    def get(name: str) -> Any:
        return attributes.get(f"gen_ai.{name}")

    span.agent = name_of(get("agent.name"))
    span.conversation_id = name_of(get("conversation.id") or attributes.get("session.id"))
    span.model = name_of(get("response.model") or get("request.model"))
    match get("operation.name"):
        case "chat" | "generate_content" | "text_completion":
            span.kind = "model"
        case "invoke_agent" | "invoke_workflow":
            span.kind = "agent"
        case "execute_tool" if get("tool.call.result") is not None or span.failed:
            made = call(get("tool.call.id"), get("tool.name"), get("tool.call.arguments"))
            returned = error if get("tool.call.result") is None else get("tool.call.result")
            span.set_step(made, span_result(made.id, made.name, returned, span.failed))
        case "execute_tool" | "retrieval":
            span.is_unread = get("retrieval.documents") is None
        case None if get("output.messages"):
            span.kind = "model"

    span.is_partial |= any(is_cut_off(get(name)) for name in _JSON_ATTRIBUTES)
    span.query = name_of(get("retrieval.query.text"))
    for found in objects(get("retrieval.documents")):
        # The convention defines only an id and a score. These are the usual names for the rest.
        text, metadata = found.get("content") or found.get("text"), found.get("metadata") or found
        span.add_document(text, metadata, found.get("id"), found.get("score"))

    if span.kind != "other":
        given = get("system_instructions")
        # Unlike the others, this attribute may also be plain text.
        span.is_partial |= text_of(given).startswith('[{"') and is_cut_off(given)
        system = {"role": "system", "content": objects(given) or name_of(given)}
        span.add_prompt(messages_of([system, *objects(get("input.messages"))]))
        if replies := objects(get("output.messages")):
            # A model's messages are alternatives, and an agent's are its steps.
            reply = replies[0] if span.kind == "model" else replies[-1]
            span.add_prompt(messages_of(replies[:-1] if span.kind == "agent" else []))
            span.set_reply(messages_of([reply | {"role": "assistant"}]))
        span.tools = objects(get("tool.definitions"))
