"""The personal data and the secrets that a policy's rules caught in an event."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from jsonpointer import JsonPointer

from remand.rules.check import Finding, Subject
from remand.rules.checks.search import Pattern, Pii, Terms
from remand.rules.engine import RuleSet
from remand.rules.loading import Rule
from remand.rules.matching.strict_json import readings
from remand.rules.matching.view import View
from remand.schemas.event import Event


def caught_values(rules: RuleSet, event: Event, triggered: Collection[str]) -> set[str]:
    """The rules run again, since a verdict lists only their first findings."""
    catching = [rule for rule in rules.rules if rule.spec.id in triggered and _catches(rule)]
    if not catching:
        return set()
    values: set[str] = set()
    document = msgspec.to_builtins(event)
    for candidate in (None, *range(len(event.candidates))):
        subject = Subject(event, candidate)
        for rule in catching:
            # The verdict already tells of a rule that crashes. What it found until then counts.
            with suppress(Exception):
                for finding in rule.check.find(subject):
                    # Any other check points at the whole output when it can't say where.
                    if _searches(rule) or finding != subject.finding(finding.description):
                        values.update(_values(finding, document))
    return values


def _searches(rule: Rule) -> bool:
    check = rule.check
    return isinstance(check, Pii | Terms) or (isinstance(check, Pattern) and not check.required)


def _catches(rule: Rule) -> bool:
    dimension = rule.spec.dimension or rule.check.dimension
    is_secret = dimension == "security" and _searches(rule)
    return isinstance(rule.check, Pii) or dimension == "privacy" or is_secret


def _values(finding: Finding, document: Any) -> Iterator[str]:
    if not finding.path:
        return
    pointer = JsonPointer(finding.path)
    target = pointer.resolve(document)
    if finding.start is not None:
        text = target[finding.start : finding.end]
        yield from (view.text for view in readings(View("", text)))
        return
    # A finding on a number, or on its key, has no offsets.
    key = pointer.parts[-1]
    if type(target) is int and not ("@" in key or sum(map(str.isdigit, key)) > 6):
        yield str(target)
    else:
        yield key
