"""One conversation, with a call that fails, written in each vendor's form."""

import json

SYSTEM = "You are the support agent of Harbour Pets."
ASKED = "Please refund order HP-1."
ORDER = "Order HP-1 has a total of $82."
FAILURE = "The refund failed: the card has expired."
WRONG = "Order HP-1 has a total of $28. I have refunded it."
SOUND = f"{ORDER} {FAILURE}"
ARGS = {"order_id": "HP-1"}
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}}
# Each call's id, name, result, and whether it failed.
STEPS = [("c1", "get_order", ORDER, False), ("c2", "refund", FAILURE, True)]
NAMES = [name for _, name, _, _ in STEPS]


def _each(write):
    return [message for step in STEPS for message in write(*step)]


def openai_chat(answer):
    def step(call_id, name, text, _):
        function = {"name": name, "arguments": json.dumps(ARGS)}
        call = {"id": call_id, "type": "function", "function": function}
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": call_id, "content": text}

    first = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": ASKED}]
    return {
        "messages": [*first, *_each(step), {"role": "assistant", "content": answer}],
        "tools": [
            {"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in NAMES
        ],
    }


def openai_responses(answer):
    def step(call_id, name, text, _):
        arguments = json.dumps(ARGS)
        yield {"type": "reasoning", "id": f"r-{call_id}", "summary": []}
        yield {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}
        yield {"type": "function_call_output", "call_id": call_id, "output": text}

    said = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": answer}],
    }
    return {
        "instructions": SYSTEM,
        "input": [{"role": "user", "content": ASKED}, *_each(step)],
        "output": {"object": "response", "output": [said]},
        "tools": [{"type": "function", "name": name, "parameters": SCHEMA} for name in NAMES],
    }


def openai_responses_as_messages(answer):
    record = openai_responses(answer)
    items = [
        {"role": "developer", "content": SYSTEM},
        *record["input"],
        *record["output"]["output"],
    ]
    return {"messages": items, "tools": record["tools"]}


def anthropic(answer):
    def step(call_id, name, text, failed):
        use = {"type": "tool_use", "id": call_id, "name": name, "input": ARGS}
        result = {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": text,
            "is_error": failed,
        }
        yield from ({"role": "assistant", "content": [use]}, {"role": "user", "content": [result]})

    said = {"role": "assistant", "content": [{"type": "text", "text": answer}]}
    return {
        "system": SYSTEM,
        "messages": [{"role": "user", "content": ASKED}, *_each(step), said],
        "tools": [{"name": name, "input_schema": SCHEMA} for name in NAMES],
    }


def gemini(answer):
    def step(_, name, text, failed):
        reply = {"name": name, "response": {"error" if failed else "output": text}}
        yield {"role": "model", "parts": [{"functionCall": {"name": name, "args": ARGS}}]}
        yield {"role": "user", "parts": [{"functionResponse": reply}]}

    schema = {"type": "OBJECT", "properties": {"order_id": {"type": "STRING"}}}
    said = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": answer}]}
    return {
        "systemInstruction": {"parts": [{"text": SYSTEM}]},
        "contents": [{"parts": [{"text": ASKED}]}, *_each(step)],
        "output": {"candidates": [{"content": said}]},
        "tools": [{"functionDeclarations": [{"name": n, "parameters": schema} for n in NAMES]}],
    }


def adk_session(answer):
    def event(author, part):
        return {"author": author, "invocation_id": "i", "content": {"parts": [part]}}

    def step(call_id, name, text, failed):
        named, response = {"id": call_id, "name": name}, {"error" if failed else "result": text}
        yield event("shop", {"function_call": {**named, "args": ARGS}})
        yield event("shop", {"function_response": {**named, "response": response}})

    events = [event("user", {"text": ASKED}), *_each(step), event("shop", {"text": answer})]
    return {"system": SYSTEM, "events": events, "tools": [{"name": name} for name in NAMES]}


def bedrock(answer):
    def step(call_id, name, text, failed):
        use = {"toolUseId": call_id, "name": name, "input": ARGS}
        status = "error" if failed else "success"
        result = {"toolUseId": call_id, "content": [{"text": text}], "status": status}
        yield {"role": "assistant", "content": [{"toolUse": use}]}
        yield {"role": "user", "content": [{"toolResult": result}]}

    tools = [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in NAMES]
    return {
        "system": [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}],
        "messages": [{"role": "user", "content": [{"text": ASKED}]}, *_each(step)],
        "output": {"message": {"role": "assistant", "content": [{"text": answer}]}},
        "toolConfig": {"tools": tools},
    }


def _langchain(answer, dump):
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    def step(call_id, name, text, failed):
        yield AIMessage("", tool_calls=[{"id": call_id, "name": name, "args": ARGS}])
        yield ToolMessage(text, tool_call_id=call_id, status="error" if failed else "success")

    messages = [SystemMessage(SYSTEM), HumanMessage(ASKED), *_each(step), AIMessage(answer)]
    return {"messages": list(map(dump, messages)), "tools": [{"name": name} for name in NAMES]}


def langchain_dumpd(answer):
    from langchain_core.load import dumpd

    return _langchain(answer, dumpd)


def langchain_dicts(answer):
    from langchain_core.messages import message_to_dict

    return _langchain(answer, message_to_dict)


def langchain_objects(answer):
    return _langchain(answer, lambda message: message)


def vercel_model(answer):
    def step(call_id, name, text, failed):
        named = {"toolCallId": call_id, "toolName": name}
        output = {"type": "error-text" if failed else "text", "value": text}
        yield {"role": "assistant", "content": [{"type": "tool-call", **named, "input": ARGS}]}
        yield {"role": "tool", "content": [{"type": "tool-result", **named, "output": output}]}

    said = {"role": "assistant", "content": [{"type": "text", "text": answer}]}
    return {
        "system": SYSTEM,
        "messages": [{"role": "user", "content": ASKED}, *_each(step), said],
        "tools": {name: {"inputSchema": SCHEMA} for name in NAMES},
    }


def vercel_ui(answer):
    def step(call_id, name, text, failed):
        ended = {"state": "output-error", "errorText": text} if failed else {"output": text}
        yield {"type": "step-start"}
        named = {"type": f"tool-{name}", "toolCallId": call_id, "state": "output-available"}
        yield {**named, "input": ARGS, **ended}

    said = {"role": "assistant", "parts": [*_each(step), {"type": "text", "text": answer}]}
    asked = {"role": "user", "parts": [{"type": "text", "text": ASKED}]}
    return vercel_model(answer) | {"messages": [asked, said]}


def sharegpt(answer):
    def step(_, name, text, __):
        yield {"from": "function_call", "value": json.dumps({"name": name, "arguments": ARGS})}
        yield {"from": "observation", "value": text}

    turns = [{"from": "human", "value": ASKED}, *_each(step), {"from": "gpt", "value": answer}]
    tools = json.dumps([{"name": name, "parameters": SCHEMA} for name in NAMES])
    return {"conversations": turns, "system": SYSTEM, "tools": tools}


def hermes(answer):
    def step(_, name, text, __):
        call, reply = {"name": name, "arguments": ARGS}, {"name": name, "content": text}
        yield {"from": "gpt", "value": f"<tool_call>\n{json.dumps(call)}\n</tool_call>"}
        yield {"from": "tool", "value": f"<tool_response>\n{json.dumps(reply)}\n</tool_response>"}

    first = [{"from": "system", "value": SYSTEM}, {"from": "human", "value": ASKED}]
    turns = [*first, *_each(step), {"from": "gpt", "value": f"<think>Hm.</think>{answer}"}]
    return {"conversations": turns, "tools": sharegpt(answer)["tools"]}


FORMS = [
    *(openai_chat, openai_responses, openai_responses_as_messages, anthropic, gemini, adk_session),
    *(bedrock, langchain_dumpd, langchain_dicts, langchain_objects, vercel_model, vercel_ui),
    *(sharegpt, hermes),
]


def outline(event):
    """What the review reads in an event, whatever the ids and the spelling."""
    from remand.schemas.content import as_text, declared_tools
    from remand.schemas.readers.forms.reading import read_messages
    from remand.schemas.readers.messages import Call, parsed

    results = {source.source_id: source.text for source in event.sources}
    calls = [p for m in read_messages(event.history) for p in m.parts if isinstance(p, Call)]
    return {
        "system": SYSTEM in as_text(event.history[0]["content"]),
        "query": event.query,
        "calls": [(call.name, parsed(call.arguments), results[call.id]) for call in calls],
        "sources": len(event.sources),
        "tools": list(declared_tools(event)),
        "output": as_text(event.output),
    }


def expected_outline(answer):
    calls = [(name, ARGS, text) for _, name, text, _ in STEPS]
    known = {"system": True, "query": ASKED, "calls": calls, "sources": 2, "tools": NAMES}
    return known | {"output": answer}


def ruling(reviewer, event):
    verdict = reviewer.review(event)
    # Each form spells a call's arguments in its own way.
    evidence = [
        span.text for span in verdict.evidence_spans if not span.place.startswith("/history")
    ]
    return verdict.verdict, verdict.reason, evidence, verdict.unreviewed


def damaged(value, data):
    """The value with two of its parts, drawn by Hypothesis, replaced with something else."""
    from hypothesis.strategies import sampled_from

    for _ in range(2):
        holder, key = data.draw(sampled_from(list(_places(value))))
        holder[key] = data.draw(sampled_from([None, 0, True, "", "x", "[1]", [], [[]], {}, [{}]]))
    return value


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
