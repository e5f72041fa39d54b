"""Generate schemas/published/ from the types: `python -m remand.lab.publish_schemas`."""

import json
from pathlib import Path
from typing import Any, get_args

import msgspec

from remand import schemas
from remand.rules.rule_file import rule_file_schema
from remand.schemas.config.root import Config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.escalation import Escalation
from remand.schemas.event import Event
from remand.schemas.feedback import Control, Correction, Label
from remand.schemas.learning import HeadRecord, HeadUpdate
from remand.schemas.readers.loose_fields import ALIASES
from remand.schemas.verdict import Verdict

FOLDER = Path(schemas.__file__).parent / "published"

# Each topic's record, the name of its schema, and its key.
_RECORDS: dict[str, tuple[Any, str, str]] = {
    "outputs": (Event, "event", "any; the event's id spreads the load evenly"),
    "attempts": (Event, "event", "any"),
    "verdicts": (Verdict, "verdict", "verdict_id"),
    "escalations": (Escalation, "escalation", "verdict_id"),
    "attempt-escalations": (Escalation, "escalation", "verdict_id"),
    "corrections": (Correction, "correction", "chain_id"),
    "labels": (Label, "label", "verdict_id"),
    "control": (Control, "control", "agent"),
    "heads": (HeadRecord, "head", "opaque"),
    "head-updates": (HeadUpdate, "head-update", "device and agent"),
    "dead-letters": (DeadLetter, "dead-letter", "opaque"),
}


def documents() -> dict[str, str]:
    """The text of each published file, by its name."""
    found = {name: msgspec.json.schema(kind) for kind, name, _ in _RECORDS.values()}
    found |= {"config": msgspec.json.schema(Config), "rules": rule_file_schema()}
    _widen_event(found["event"]["$defs"]["Event"])
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    files = {f"{name}.schema.json": dialect | schema for name, schema in found.items()}
    files["asyncapi.json"] = _asyncapi()
    return {
        name: json.dumps(doc, indent=1, ensure_ascii=False) + "\n" for name, doc in files.items()
    }


def _widen_event(event: dict[str, Any]) -> None:
    """Add what the reader accepts or demands beyond the type."""
    sources = event["properties"]["sources"]
    sources["items"] = {"anyOf": [{"type": "string"}, sources["items"]]}
    reviewable = ("output", "tool_calls", "candidates", "candidate_responses", "messages")
    queries = ["query", *(alias for alias, name in ALIASES.items() if name == "query")]
    at_input = {"properties": {"stage": {"const": "input"}}}
    event["anyOf"] = [
        *({"required": [name]} for name in reviewable),
        *({"required": ["stage", name], **at_input} for name in queries),
    ]


def _asyncapi() -> dict[str, Any]:
    channels, operations = {}, {}
    for topic, (kind, name, key) in _RECORDS.items():
        channels[topic] = {
            "address": f"{{prefix}}.{topic}",
            "parameters": {"prefix": {"default": Config().topic_prefix}},
            "messages": {
                name: {
                    "summary": " ".join(
                        (each.__doc__ or "").splitlines()[0] for each in get_args(kind) or [kind]
                    ),
                    "description": f"Key: {key}.",
                    "payload": {"$ref": f"./{name}.schema.json"},
                }
            },
        }
        action = "receive" if topic in ("outputs", "attempts") else "send"
        channel = {"$ref": f"#/channels/{topic}"}
        operations[f"{action}-{topic}"] = {"action": action, "channel": channel}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Remand",
            "version": "1",
            "description": "Read these topics with isolation.level=read_committed.",
        },
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": operations,
    }


if __name__ == "__main__":
    for file_name, text in documents().items():
        (FOLDER / file_name).write_text(text, "utf-8")
