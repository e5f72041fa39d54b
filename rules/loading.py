"""From pack names and rule files to rules that are ready to run."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from remand.rules.check import Check, Undecided
from remand.rules.checks.registry import check_names, find_check
from remand.rules.conditions.condition import Condition
from remand.rules.rule_file import DEFAULT_ACTIONS, Action, RuleFile, RuleSpec, convert
from remand.schemas.errors import ConfigError, RemandError
from remand.schemas.event import Stage
from remand.schemas.spelling import did_you_mean
from remand.schemas.yaml_file import Steps, YamlFile

PACK_PREFIX = "builtin:"
PACKS = Path(__file__).parent / "packs"


class Rule(NamedTuple):
    """A loaded rule. `place` is its file and line."""

    spec: RuleSpec
    check: Check
    action: Action
    stages: tuple[Stage, ...]
    place: str


class _Entry(NamedTuple):
    file: YamlFile
    steps: Steps
    spec: RuleSpec


class Loader:
    """Loads rules in the order of their levels. Every fault is reported in one ConfigError.

    `files` are all that were read. `inputs` are all that decide what the rules do.
    """

    def __init__(self, specs: Sequence[str]) -> None:
        self.files: list[Path] = []
        self.inputs: list[Any] = []
        self.rules: list[Rule] = []
        self._errors: list[str] = []
        entries = [entry for spec in dict.fromkeys(map(str, specs)) for entry in self._read(spec)]
        for entry in self._merge(entries):
            try:
                if entry.spec.enabled:
                    self.rules.append(self._build(entry))
            except ConfigError as error:
                self._errors.append(str(error))
        if self._errors:
            raise ConfigError("\n".join(self._errors))
        self.rules.sort(key=lambda rule: list(DEFAULT_ACTIONS).index(rule.spec.level))

    def _read(self, spec: str) -> list[_Entry]:
        try:
            file = YamlFile(_path_of(spec))
            self.files.append(file.path)
            if not isinstance(file.data, dict):
                raise ConfigError(f"{file.place([])}: a rule file starts with `rules:`")
            if file.data.keys() & {"policy", "agents", "kafka"}:
                raise ConfigError(f"{file.path} is a config, not a rule file: pass it as --config")
            listed = convert(file, [], file.data, RuleFile).rules
        except ConfigError as error:
            self._errors.append(str(error))
            return []
        entries = []
        for index, given in enumerate(listed):
            steps: Steps = ["rules", index]
            try:
                entries.append(_Entry(file, steps, convert(file, steps, given, RuleSpec)))
            except ConfigError as error:
                self._errors.append(str(error))
        return entries

    def _merge(self, entries: list[_Entry]) -> list[_Entry]:
        """A rule with the id of a pack's rule changes that rule, in the keys that it gives."""
        packs = {entry.spec.id: entry for entry in entries if entry.file.path.parent == PACKS}
        own: dict[str, _Entry] = {}
        for entry in entries:
            rule_id = entry.spec.id
            if entry.file.path.parent == PACKS:
                continue
            if earlier := own.get(rule_id):
                first = earlier.file.place(earlier.steps)
                here = entry.file.place(entry.steps)
                self._errors.append(f"{here}: the id `{rule_id}` is already used at {first}")
            own[rule_id] = entry
        for rule_id, entry in own.items():
            if not (entry.spec.check or entry.spec.condition):
                base = packs.get(rule_id) or _pack_rules().get(rule_id)
                if base:
                    own[rule_id] = entry._replace(spec=_amended(base.spec, entry))
                elif not entry.spec.enabled:
                    hint = did_you_mean(rule_id, _pack_rules())
                    here = entry.file.place(entry.steps)
                    self._errors.append(f"{here}: no pack has a rule `{rule_id}`{hint}")
        return list((packs | own).values())

    def _build(self, entry: _Entry) -> Rule:
        file, steps, spec = entry

        def locate(name: str) -> Path:
            path = file.path.parent / name
            self.inputs.append(sha256(path.read_bytes()).hexdigest())
            self.files.append(path)
            return path

        key = "condition" if spec.condition else "with" if spec.settings else "check"
        try:
            check = self._check(entry)
            check.prepare(locate)
        except ConfigError:
            raise
        except Exception as error:
            lead = f"rule `{spec.id}`" + (", condition" if spec.condition else "")
            raise ConfigError(f"{file.place([*steps, key])}: {lead}: {_problem(error)}") from None
        self.inputs.append(msgspec.structs.replace(spec, examples=None))
        action = spec.action or DEFAULT_ACTIONS[spec.level]
        return Rule(spec, check, action, tuple(spec.stages or check.stages), file.place(steps))

    def _check(self, entry: _Entry) -> Check:
        file, steps, spec = entry
        if bool(spec.condition) == bool(spec.check) or (spec.condition and spec.settings):
            raise ValueError("give either a `condition`, or a `check` with its settings in `with`")
        if spec.condition:
            title = spec.description or spec.name or " ".join(spec.condition.split())[:200]
            return Condition(source=spec.condition, description=f"Rule {spec.id}: {title}")
        found = find_check(spec.check or "")
        if found is None:
            hint = did_you_mean(spec.check or "", check_names())
            raise ConfigError(f"{file.place([*steps, 'check'])}: no check `{spec.check}`{hint}")
        self.inputs.append(found[1])
        return convert(file, [*steps, "with"], spec.settings, found[0])


def _problem(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, ValueError | RemandError | Undecided) else repr(error)


def _path_of(spec: str) -> Path:
    if not spec.startswith(PACK_PREFIX):
        return Path(spec)
    packs = {PACK_PREFIX + path.stem: path for path in sorted(PACKS.glob("*.yaml"))}
    if spec not in packs:
        hint = did_you_mean(spec.removeprefix(PACK_PREFIX), [path.stem for path in packs.values()])
        raise ConfigError(f"there is no pack `{spec}`{hint}")
    return packs[spec]


def _pack_rules() -> dict[str, _Entry]:
    files = map(YamlFile, sorted(PACKS.glob("*.yaml")))
    return {
        given["id"]: _Entry(file, [], convert(file, [], given, RuleSpec))
        for file in files
        for given in file.data["rules"]
    }


def _amended(base: RuleSpec, entry: _Entry) -> RuleSpec:
    given = entry.file.data["rules"][entry.steps[1]]
    changes = {
        member.name: getattr(entry.spec, member.name)
        for member in msgspec.structs.fields(RuleSpec)
        # The pack's examples were written for the pack's settings.
        if member.encode_name in given or member.name == "examples"
    }
    return msgspec.structs.replace(base, **changes)
