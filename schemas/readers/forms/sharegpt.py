"""ShareGPT's `from` and `value`, with calls as LLaMA-Factory and Hermes write them."""

from remand.schemas.readers.messages import (
    ROLES,
    Fields,
    Message,
    Part,
    Unread,
    call,
    mapping,
    objects,
    result,
    text_of,
)

_ROLES = {
    **ROLES,
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "function_call", "tool_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool_response", "ipython"), "tool"),
}


def has_own_role(item: Fields) -> bool:
    """Whether it has one of these roles under OpenAI's keys, as trainers also allow."""
    role = text_of(item.get("role"))
    return role in _ROLES and role not in ROLES and "content" in item


def read_message(item: Fields) -> Message | None:
    if has_own_role(item):
        item = {"from": item["role"], "value": item["content"]}
    if "from" not in item or "value" not in item:
        return None
    speaker, value = text_of(item["from"]).lower().replace("-", "_"), item["value"]
    role = _ROLES.get(speaker)
    if speaker in ("function_call", "tool_call"):
        return Message("assistant", _calls(value))
    if role == "tool":
        replies = _tagged(text_of(value), "tool_response")[1]
        return Message(role, list(map(_result, replies)) or [result(None, None, value)])
    if role is None or not isinstance(value, str):
        return Message("system", [Unread("message")])
    if role != "assistant":
        return Message(role, [value])
    said, made = _tagged(_tagged(value, "think")[0], "tool_call")
    return Message(role, [said, *(part for text in made for part in _calls(text))])


def _calls(value: object) -> list[Part]:
    listed = objects(value) or objects([mapping(value) or None])
    calls: list[Part] = [call(None, one.get("name"), one.get("arguments")) for one in listed]
    return calls or [Unread("tool call")]


def _result(text: str) -> Part:
    body = mapping(text)
    if "name" in body and "content" in body:
        return result(None, body["name"], body["content"])
    return result(None, None, text)


def _tagged(text: str, tag: str) -> tuple[str, list[str]]:
    """The text outside these tags, and what each pair of them holds."""
    first, *rest = text.split(f"<{tag}>")
    if not rest:
        return text, []
    pairs = [piece.partition(f"</{tag}>") for piece in rest]
    return (first + "".join(pair[2] for pair in pairs)).strip(), [p[0].strip() for p in pairs]
