"""The content blocks of Amazon Bedrock's Converse API. Each has one key, which is its type."""

from remand.schemas.event import Source
from remand.schemas.json_values import json_text
from remand.schemas.readers.messages import (
    Fields,
    Part,
    Result,
    Unread,
    call,
    mapping,
    name_of,
    objects,
    text_of,
)


def read_part(block: Fields) -> list[Part] | None:
    # A table or a typed record writes the other keys too, as nulls.
    given = [item for item in block.items() if item[1] is not None]
    if len(given) != 1:
        return None
    [(kind, value)] = given
    body = mapping(value)
    match kind:
        case "text" if isinstance(value, str):
            return [value]
        case "json":
            return [json_text(value)]
        case "cachePoint" | "reasoningContent":
            return []
        case "toolUse":
            return [call(body.get("toolUseId"), body.get("name"), body.get("input"))]
        case "toolResult":
            return [_result(body)]
        case "guardContent" if "text" in body:
            return [text_of(mapping(body["text"]).get("text"))]
        case "citationsContent":
            return [_joined(body, "")]
        case "searchResult":
            return [Source(_joined(body), name_of(body.get("source")))]
        case "document":
            source = mapping(body.get("source"))
            text = text_of(source.get("text")) or _joined(source)
            return [Source(text, name_of(body.get("name"))) if text else Unread(kind)]
        case "image" | "video" | "audio":
            return [Unread(kind)]
    return None


def read_tool(tool: Fields) -> list[Fields] | None:
    if spec := mapping(tool.get("toolSpec")):
        schema = mapping(spec.get("inputSchema")).get("json")
        return [
            {"name": spec.get("name"), "description": spec.get("description"), "parameters": schema}
        ]
    if "systemTool" in tool:
        return [{"name": mapping(tool["systemTool"]).get("name")}]
    return [] if tool.keys() == {"cachePoint"} else None


def _result(body: Fields) -> Result:
    blocks = objects(body.get("content"))
    parts = [part for block in blocks for part in read_part(block) or [Unread("unknown")]]
    texts = [p if isinstance(p, str) else p.text for p in parts if isinstance(p, str | Source)]
    return Result(
        name_of(body.get("toolUseId")),
        None,
        "\n".join(texts) or text_of(body.get("content")),
        is_error=body.get("status") == "error",
        is_partial=len(texts) < len(parts),
    )


def _joined(body: Fields, separator: str = "\n") -> str:
    return separator.join(text_of(part.get("text")) for part in objects(body.get("content")))
