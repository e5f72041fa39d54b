"""`remand heads`: list the learned heads, promote one, or roll one back."""

import argparse

from remand.cli import add_config_option
from remand.operations.heads import Listed, list_heads, promote
from remand.schemas.config.load import load_config
from remand.workers.heads import read_heads

_BY = "remand heads"


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    add_config_option(actions.add_parser("list", help="show each head and its gain (the default)"))
    promoting = actions.add_parser("promote", help="put a head in force")
    rolling_back = actions.add_parser("rollback", help="return to the head before")
    for action in (promoting, rolling_back):
        add_config_option(action)
        action.add_argument("agent")
    promoting.add_argument("version")


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    heads = read_heads(config)
    if args.action == "promote":
        promote(config, heads, args.agent, args.version, _BY)
    elif args.action == "rollback":
        heads.roll_back(args.agent, _BY)
    agents = [args.agent] if args.action in ("promote", "rollback") else heads.agents()
    if not agents:
        print("No head has been learned yet. `remand worker learner` offers them.")
    for agent in agents:
        listed = list_heads(config, heads, agent)
        is_learned = any(each.state == "in force" for each in listed)
        print(f"{agent!r}{'' if is_learned else ', under the configured head'}")
        print(f"  {'version':10}{'state':11}{'missed':>18}{'false alarms':>18}{'judge calls':>18}")
        for each in listed:
            print(_line(each))
    return 0


def _line(each: Listed) -> str:
    gains = "".join(f"{gain:>18}" for gain in each.gains)
    return f"  {each.head.version:10}{each.state:11}{gains}  {each.origin}"
