"""Every policy of one config, loaded and versioned."""

import logging
from hashlib import file_digest
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from remand.rules.engine import RuleSet, load_rules
from remand.schemas.config.judges import PROMPT_VERSION
from remand.schemas.config.load import DEFAULT_POLICY, compose_policy, policy_keys
from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError
from remand.schemas.identity import digest
from remand.schemas.learning import LearnedHead
from remand.schemas.loose_settings import tidy_settings
from remand.workers.review.scoring.assessment import Scorer
from remand.workers.review.scoring.learned import LearnedScorer, base_of, with_thresholds
from remand.workers.review.scoring.loading import load_scorer

log = logging.getLogger(__name__)

# Secrets, and settings that can't change a result. Changing one keeps the version and the cache.
_UNVERSIONED = ("api_key", "headers", "correction", "concurrency", "hold_s", "budget")
# The keys within these are the operator's own words, so `budget` there is no setting of ours.
_FREE_FORM = ("rubrics", "extra_body")


class ActivePolicy(Struct, frozen=True):
    """A policy ready for use. `version` hashes its rules, settings, prompts and weights."""

    name: str
    version: str
    settings: Policy
    rules: RuleSet
    scorer: Scorer | None


class PolicySnapshot:
    """Loads everything at once, so that a bad file is found before any of it takes effect."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.files: set[Path] = set()
        self._rule_sets: dict[tuple[str, ...], RuleSet] = {}
        self._scorers: dict[bytes, Scorer | None] = {}
        self._learned: dict[tuple[str, str], tuple[str, ActivePolicy]] = {}
        self.policies = {
            (pattern, name): self._activate(name, compose_policy(config, pattern, name))
            for pattern, name in policy_keys(config)
        }

    def warm_up(self) -> None:
        for scorer in self._scorers.values():
            if scorer:
                scorer.warm_up()

    def with_head(self, pattern: str | None, name: str, head: LearnedHead) -> ActivePolicy:
        """The policy under a learned head. One with Laya settings of its own stays as it is."""
        version, policy = self._learned.get((head.agent, name), ("", self.policies[pattern, name]))
        if version == head.version:
            return policy
        policy = self.policies[pattern, name]
        laya, scorer = policy.settings.laya, policy.scorer
        if scorer and laya == self.policies[pattern, DEFAULT_POLICY].settings.laya:
            if head.base == base_of(laya, scorer):
                policy = replace(
                    policy,
                    version=f"{policy.version}+{head.version}",
                    settings=replace(policy.settings, laya=with_thresholds(laya, head)),
                    scorer=LearnedScorer(scorer, laya, head),
                )
            else:
                log.warning("head %s is not used: it was learned for another scorer", head.version)
        self._learned[head.agent, name] = head.version, policy
        return policy

    def _activate(self, name: str, settings: Policy) -> ActivePolicy:
        if settings.rules not in self._rule_sets:
            self._rule_sets[settings.rules] = load_rules(settings.rules)
        rules = self._rule_sets[settings.rules]
        self.files.update(map(Path, rules.files))
        laya = msgspec.json.encode(settings.laya)
        if laya not in self._scorers:
            self._scorers[laya] = load_scorer(settings.laya)
        scorer = self._scorers[laya]
        # Contents stand in for paths, so that every machine agrees on the version.
        data = tidy_settings(msgspec.to_builtins(settings), Policy, on_path=self._file_digest)
        weights = scorer.models if scorer else []
        version = digest(_versioned(data), rules.fingerprint, PROMPT_VERSION, weights)
        return ActivePolicy(name, version[:16], settings, rules, scorer)

    def _file_digest(self, name: str) -> str:
        path = Path(name)
        if path.is_dir():
            return path.name
        self.files.add(path)
        try:
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise ConfigError(f"can't read {path}: {error.strerror}") from None


def _versioned(data: Any) -> Any:
    if isinstance(data, dict):
        return {
            key: item if key in _FREE_FORM else _versioned(item)
            for key, item in data.items()
            if key not in _UNVERSIONED
        }
    if isinstance(data, list | tuple):
        return [_versioned(item) for item in data]
    return data
