"""What programs may rely on, a fact to a line. Run this module to add new facts to surface.txt."""

import argparse
import importlib
import inspect
import json
import re
from collections import ChainMap
from pathlib import Path
from unittest.mock import patch

import msgspec

import remand
from remand.cli import COMMANDS, build_parser
from remand.lab.publish_schemas import FOLDER
from remand.schemas.config.root import Config
from remand.server import gateway

ROOT = Path(__file__).parents[2]
RECORDED = Path(__file__).with_name("surface.txt")
PUBLIC = {
    "remand": remand.__all__,
    "remand.integrations.adk": ["RemandPlugin", "GatePlugin", "RefereeAgent"],
    "remand.integrations.agents": ["RemandHooks", "guarded"],
    "remand.integrations.anthropic": ["watch"],
    "remand.integrations.gate": ["Gate"],
    "remand.integrations.langchain": ["RemandCallback"],
    "remand.integrations.langchain_gate": ["GateMiddleware"],
    "remand.integrations.openai": ["watch"],
    "remand.rules.check": ["Check", "Finding", "Undecided"],
}


def python_facts():
    for module, names in PUBLIC.items():
        for name in names:
            thing = getattr(importlib.import_module(module), name)
            yield f"python {module}.{name}"
            if inspect.isfunction(thing):
                yield from parameters(f"{module}.{name}", thing)
            elif issubclass(thing, msgspec.Struct | tuple):
                fields = getattr(thing, "__struct_fields__", None) or getattr(thing, "_fields", ())
                yield from (f"python {module}.{name}.{field}" for field in fields)
            for member, function in members(thing).items():
                if inspect.isfunction(function) and is_our_method(thing, member):
                    yield from parameters(f"{module}.{name}.{member}", function)


def members(thing):
    """With those that a class inherits from our own."""
    ours = (base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("remand"))
    return ChainMap(*map(vars, ours))


def is_our_method(cls, name):
    """A callback's signature belongs to the SDK that calls it."""
    foreign = (base for base in cls.__mro__ if not base.__module__.startswith("remand"))
    return name == "__init__" or not (name[0] == "_" or any(hasattr(b, name) for b in foreign))


def parameters(name, function):
    yield f"python {name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        where = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        need = "required" if parameter.default is parameter.empty else "optional"
        if parameter.name != "self":
            yield f"python {name}({parameter.name}){where}, {need}"


def command_facts(parser, words="remand"):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from command_facts(command, f"{words} {name}")
        elif not isinstance(action, argparse._HelpAction):
            for name in action.option_strings or [action.dest.upper()]:
                yield f"command {words} {name}"
                yield from (f"command {words} {name} {choice}" for choice in action.choices or ())


def schema_facts(folder=FOLDER):
    """Fields by their path in a record or file. The names of classes are on no wire."""
    schemas = {
        p.name.split(".")[0]: json.loads(p.read_bytes()) for p in folder.glob("*.schema.json")
    }
    roots = {schema.get("$ref") for schema in schemas.values()}
    for name, schema in schemas.items():
        # A record inside another is listed once, under its own name.
        yield from fields(name, schema, schema.get("$defs", {}), roots - {schema.get("$ref")})


def fields(path, node, definitions, seen):
    if not isinstance(node, dict):
        return
    if (ref := node.get("$ref")) and ref not in seen:
        yield from fields(path, definitions[ref.rpartition("/")[2]], definitions, seen | {ref})
    for name, child in node.get("properties", {}).items():
        yield f"field {path}.{name}"
        yield from fields(f"{path}.{name}", child, definitions, seen)
    members = [member for key in ("anyOf", "oneOf", "allOf") for member in node.get(key, ())]
    for child in (node.get("items"), node.get("additionalProperties"), *members):
        yield from fields(path, child, definitions, seen)


def metric_facts():
    """The code writes each metric's name out in full."""
    for package in (ROOT / "remand").iterdir():
        for path in package.resolve().rglob("*.py"):
            source = path.read_text("utf-8")
            if "prometheus_client" in source:
                yield from (f"metric {name}" for name in re.findall(r'"(remand_\w+)"', source))


def route_facts():
    config = msgspec.convert({"policy": {"laya": {"backend": "none"}}}, Config)
    with patch.object(gateway, "serve") as serve:
        gateway.run_gateway(config, None, None)
    for path, methods in serve.call_args.args[0].openapi()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)


def current():
    packs = (f"pack builtin:{path.stem}" for path in (ROOT / "rules" / "packs").glob("*.yaml"))
    return {
        *python_facts(),
        *command_facts(build_parser(list(COMMANDS))),
        *schema_facts(),
        *route_facts(),
        *packs,
        *(f"topic {topic}" for topic in Config().topics),
        *metric_facts(),
    }


def promised(facts):
    """Leaves out the methods, arguments and metrics that no user doc or example names."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.py")]
    for_users = (page for page in pages if page.stem not in ("architecture", "contributing"))
    words = {word for page in for_users for word in re.findall(r"\w+", page.read_text("utf-8"))}

    def is_named(fact):
        kind, name, *_ = fact.split()
        if kind == "metric":
            return name in words
        if kind != "python":
            return True
        # A required argument is part of every call, whether or not the docs spell it.
        called = name.partition("(")[0] if fact.endswith("required") else name
        return words >= set(re.findall(r"\w+", called)) - {"__init__"}

    return set(filter(is_named, facts))


def recorded():
    return set(RECORDED.read_text().splitlines())


if __name__ == "__main__":
    facts = recorded() | promised(current())
    RECORDED.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
