"""`remand rules`: check rule files, and try rules on their examples."""

import argparse
import sys

from remand.cli import add_config_option
from remand.rules.engine import RuleSet, load_rules
from remand.rules.examples import try_examples
from remand.schemas.config.load import compose_policy, load_config, policy_keys
from remand.schemas.errors import ConfigError


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, summary in (
        ("check", "load the rules, and name each error with its file and line"),
        ("test", "try each rule on the examples kept beside it"),
    ):
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument(
            "files",
            nargs="*",
            metavar="FILE",
            help="rule files or builtin:NAME, loaded together (default: each policy's rules)",
        )
        add_config_option(action)


def run(args: argparse.Namespace) -> int:
    sets, errors = [], []
    for specs in [tuple(args.files)] if args.files else _configured(args):
        try:
            sets.append(load_rules(specs))
        except ConfigError as error:
            errors += str(error).splitlines()
    for line in dict.fromkeys(errors):
        print(line, file=sys.stderr)
    if errors:
        return 1
    return _list(sets) if args.action == "check" else _test(sets)


def _configured(args: argparse.Namespace) -> list[tuple[str, ...]]:
    config = load_config(args.config)
    return list(dict.fromkeys(compose_policy(config, *key).rules for key in policy_keys(config)))


def _list(sets: list[RuleSet]) -> int:
    rules = {rule.place: rule for rule_set in sets for rule in rule_set.rules}.values()
    width = max((len(rule.spec.id) for rule in rules), default=0)
    for rule in rules:
        print(f"{rule.spec.id:{width}}  {rule.action:15}  {rule.spec.check or 'condition'}")
    print(f"Rules loaded: {len(rules)}, with no errors.")
    return 0


def _test(sets: list[RuleSet]) -> int:
    results = {(t.rule.place, t.example): t for rule_set in sets for t in try_examples(rule_set)}
    failed = [result for result in results.values() if result.problem]
    for rule, example, problem in failed:
        print(f"{rule.place}: rule `{rule.spec.id}`, {example}: {problem}")
    tried = {result.rule.spec.id for result in results.values()}
    untried = sorted({rule_id for rule_set in sets for rule_id in rule_set.ids} - tried)
    if untried:
        print(f"Without examples: {', '.join(untried)}")
    print(f"Examples: {len(results) - len(failed)} right, {len(failed)} wrong.")
    return 1 if failed else 0
