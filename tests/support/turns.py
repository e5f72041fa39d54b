"""Shorthand for an agent's turn, as a transcript in OpenAI's form."""

import json


def call(name, result, **arguments):
    """A call and its result, as two messages. With no result, only the call."""
    made = {"id": f"c-{name}", "function": {"name": name, "arguments": json.dumps(arguments)}}
    content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    answered = [{"role": "tool", "tool_call_id": made["id"], "content": content}]
    return [{"role": "assistant", "tool_calls": [made]}, *answered * (result is not None)]


def turn(*steps, tools=(), system=None, **fields):
    """Strings are said by the user and the agent by turns, and the last step is under review."""
    messages, roles = [{"role": "system", "content": system}] * bool(system), ["user", "assistant"]
    for step in steps:
        if isinstance(step, str):
            messages.append({"role": roles[0], "content": step})
            roles.reverse()
        else:
            messages += step
    return {"messages": messages, "tools": [{"name": name} for name in tools], **fields}
