"""The Vercel AI SDK's telemetry, under `ai.`."""

from typing import Any

from remand.schemas.readers.conversation import conversation_id, messages_of
from remand.schemas.readers.forms.opentelemetry import span_result
from remand.schemas.readers.messages import Message, Part, call, mapping, name_of, objects
from remand.schemas.readers.traces.attributes import RawSpan, is_cut_off, under
from remand.schemas.readers.traces.span import Span


def read_vercel(span: Span, raw: RawSpan) -> None:
    def get(name: str) -> Any:
        return raw.attributes.get(f"ai.{name}")

    span.conversation_id = conversation_id(under(raw.attributes, "ai.telemetry.metadata."))
    span.agent = name_of(get("telemetry.functionId"))
    span.model = name_of(get("response.model") or get("model.id"))
    operation = str(get("operationId") or raw.name)
    if get("toolCall.name") is not None:
        made = call(get("toolCall.id"), get("toolCall.name"), get("toolCall.args"))
        returned = raw.error if get("toolCall.result") is None else get("toolCall.result")
        span.is_unread = returned is None
        if returned is not None:
            span.set_step(made, span_result(made.id, made.name, returned, span.failed))
        return
    if not operation.startswith(("ai.generate", "ai.stream")):
        return
    span.kind = "model" if ".do" in operation else "agent"
    span.is_partial |= is_cut_off(get("prompt.messages"))
    request = mapping(get("prompt"))
    asked = request.get("prompt")
    prompt = objects(get("prompt.messages")) or [
        {"role": "system", "content": request.get("system")},
        *objects(request.get("messages")),
        *(objects(asked) if isinstance(asked, list) else [{"role": "user", "content": asked}]),
    ]
    span.add_prompt(messages_of(prompt))
    # Version 3 says `result` for `response`.
    names = ("response.text", "response.object", "result.text", "result.object")
    parts: list[Part] = [next(filter(None, (name_of(get(name)) for name in names)), "")]
    for made_call in objects(get("response.toolCalls") or get("result.toolCalls")):
        arguments = made_call.get("input", made_call.get("args"))
        parts.append(call(made_call.get("toolCallId"), made_call.get("toolName"), arguments))
    span.set_reply([Message("assistant", parts)])
    tools = get("prompt.tools")
    span.tools = [tool for tool in map(mapping, tools if isinstance(tools, list) else ()) if tool]
