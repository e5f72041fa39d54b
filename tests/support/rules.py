"""Load rules from Python values, apply them, and read back what their issues point at."""

import json
import tempfile
from pathlib import Path

import msgspec
from jsonpointer import resolve_pointer

from remand.rules.engine import load_rules
from remand.schemas.readers.decode import EventReader


def rules_from(*rules):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rules.yaml"
        path.write_text(json.dumps({"rules": rules}, ensure_ascii=False), encoding="utf-8")
        return load_rules([str(path)])


def check(name, **settings):
    return rules_from({"id": "it", "check": name, "with": settings})


def event_from(given):
    """A string stands for an event with that output."""
    return EventReader().read({"output": given} if isinstance(given, str) else given, "id")


def report_on(rules, given, candidate=None):
    return rules.apply(event_from(given), candidate)


def quotes(rules, given, candidate=None):
    """The text under each issue's span, or the path of an issue that has no span."""
    event = event_from(given)
    report = rules.apply(event, candidate)
    assert not report.crashed, report.issues
    document = msgspec.to_builtins(event)
    return [
        issue.path
        if issue.start is None
        else resolve_pointer(document, issue.path)[issue.start : issue.end]
        for issue in report.issues
    ]


def call(arguments, schema=None, name="refund"):
    """A turn with one OpenAI tool call and no text."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments)
    return {
        "output": None,
        "tools": [{"type": "function", "function": {"name": "refund", "parameters": schema}}],
        "tool_calls": [{"type": "function", "function": {"name": name, "arguments": arguments}}],
    }


def random_key(prefix, length, alphabet="aB3dE5gH7jK9mN2pQ4sT6vW8yZ"):
    """Put together here, so that no scanner takes the source for a leak."""
    return prefix + "".join(alphabet[index * 7 % len(alphabet)] for index in range(length))
