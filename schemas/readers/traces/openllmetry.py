"""OpenLLMetry's attributes, which number the messages: `gen_ai.prompt.0.content` and so on."""

from remand.schemas.readers.conversation import conversation_id, messages_of
from remand.schemas.readers.forms.opentelemetry import span_result
from remand.schemas.readers.forms.reading import read_parts
from remand.schemas.readers.messages import Fields, Unread, call, mapping, name_of, objects
from remand.schemas.readers.traces.attributes import RawSpan, numbered, under
from remand.schemas.readers.traces.span import Span


def read_openllmetry(span: Span, raw: RawSpan) -> None:
    """Adds to what the GenAI conventions gave, since its spans use both."""
    attributes = raw.attributes
    get = attributes.get
    properties = under(attributes, "traceloop.association.properties.")
    span.conversation_id = span.conversation_id or conversation_id(properties)
    if get("traceloop.span.kind") == "agent":
        span.agent = span.agent or name_of(get("traceloop.entity.name"))
    if get("traceloop.span.kind") == "tool" and not span.step:
        _read_tool(span, raw)
    prompts, replies = (numbered(attributes, f"gen_ai.{key}.") for key in ("prompt", "completion"))
    if get("llm.request.type") in ("chat", "completion") or replies:
        span.kind = "model"
        if not span.prompt:
            span.add_prompt(messages_of(_message(fields, "user") for fields in prompts))
        if replies and span.output is None and not span.tool_calls:
            span.set_reply(messages_of([_message(_chosen(replies), "assistant")]))
        span.tools = span.tools or [
            {
                **function,
                "parameters": mapping(function.get("parameters") or function.get("input_schema")),
            }
            for function in numbered(attributes, "llm.request.functions.")
        ]
    # Its vector stores' spans have an event for each match.
    for name, found in raw.events:
        if name == "db.query.result":
            keys = ("document", "metadata", "id", "score")
            span.add_document(*(found.get(f"db.query.result.{key}") for key in keys))


def _read_tool(span: Span, raw: RawSpan) -> None:
    get = raw.attributes.get
    given, returned = mapping(get("traceloop.entity.input")), get("traceloop.entity.output")
    if returned is None and not span.failed:
        span.is_unread = True
        return
    # Its decorator records a call's arguments by kind, and its LangChain callback by name.
    arguments = given.get("inputs") or given.get("kwargs") or given
    if (wrapper := mapping(returned)).keys() == {"output", "kwargs"}:
        returned = wrapper["output"]
    name = get("traceloop.entity.name") or raw.name
    found = span_result(None, name, returned or raw.error, span.failed)
    span.is_unread = False
    span.set_step(call(found.call_id, name, arguments), found)


def _chosen(replies: list[Fields]) -> Fields:
    """Several are alternatives, but for a model's thoughts."""
    said = next((reply for reply in replies if reply.get("role") != "thinking"), {})
    return said | {"role": "assistant"}


def _message(fields: Fields, default_role: str) -> Fields:
    content = fields.get("content", fields.get("user"))
    # Content parts are written as JSON text.
    if (parts := objects(content)) and all("type" in part for part in parts):
        found = read_parts(parts)[0]
        content = content if all(isinstance(part, Unread) for part in found) else parts
    return {
        "role": fields.get("role") or default_role,
        "content": content,
        "refusal": fields.get("refusal"),
        "tool_call_id": fields.get("tool_call_id"),
        "tool_calls": numbered(fields, "tool_calls."),
    }
