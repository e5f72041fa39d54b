"""Try each rule on the examples kept beside it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from remand.rules.engine import RuleSet, applies, run_rule
from remand.rules.loading import Rule
from remand.rules.subject import Subject
from remand.schemas.errors import BadRecord
from remand.schemas.readers.decode import EventReader


class ExampleResult(NamedTuple):
    """`example` names the example, as in `violates[0]`. `problem` is None if the rule was right."""

    rule: Rule
    example: str
    problem: str | None


def try_examples(rules: RuleSet) -> Iterator[ExampleResult]:
    for rule in rules.rules:
        examples = rule.spec.examples
        for name, listed in (("violates", examples.violates), ("passes", examples.passes)):
            for index, example in enumerate(listed):
                yield ExampleResult(
                    rule, f"{name}[{index}]", _problem(rule, example, name == "violates")
                )


def _problem(rule: Rule, example: str | dict[str, Any], should_trigger: bool) -> str | None:
    stage = rule.stages[0]
    if isinstance(example, str):
        example = {"query" if stage == "input" else "output": example}
    try:
        event = EventReader().read({"stage": stage} | example, "example")
    except BadRecord as error:
        return f"the example is not an event: {error}"
    # An example that names no agent stands for one that the rule is meant for.
    if "agent" not in example:
        rule = rule._replace(spec=replace(rule.spec, agents=[]))
    found = []
    if applies(rule, event.agent, event.stage):
        for candidate in (None, *range(len(event.candidates))):
            findings, trouble = run_rule(rule, Subject(event, candidate))
            if trouble:
                return f"the rule couldn't decide: {trouble}"
            found += findings
    if should_trigger:
        return None if found else "the rule found nothing"
    return f"the rule found: {found[0].description}" if found else None
