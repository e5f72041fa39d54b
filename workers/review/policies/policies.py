"""Choose the policy for an event, from the snapshot that is in force."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path

from prometheus_client import CollectorRegistry, Gauge

from remand.schemas.config.load import DEFAULT_POLICY, agent_pattern
from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.schemas.event import Event
from remand.schemas.identity import fraction
from remand.schemas.learning import LearnedHead
from remand.workers.review.policies.reload import ConfigWatch
from remand.workers.review.policies.snapshot import ActivePolicy, PolicySnapshot

log = logging.getLogger(__name__)


class Policies:
    """Safe to share between threads: a reload replaces the snapshot in one assignment."""

    def __init__(
        self, config: Config, path: Path | None = None, registry: CollectorRegistry | None = None
    ) -> None:
        self._checks: list[Callable[[Policy], None]] = []
        self._warm = False
        self._heads: Mapping[str, LearnedHead] = {}
        self._info = Gauge(
            "remand_policy_info",
            "The policies in force",
            ["policy", "agents", "version"],
            registry=registry,
        )
        self._watch = ConfigWatch(config, path, registry, self._install)

    @property
    def config(self) -> Config:
        return self._current[0].config

    @property
    def active(self) -> Iterable[ActivePolicy]:
        return self._current[0].policies.values()

    def choose(self, event: Event) -> ActivePolicy:
        """The policy that the event pins, if that is allowed, or else its arm of the split."""
        config = self.config
        name = DEFAULT_POLICY
        if event.policy is not None and event.policy in config.pinnable:
            name = event.policy
        elif config.split:
            # A conversation, and a correction chain, stay in one arm.
            draw = fraction("split", event.conversation_id or event.root_id or event.id or "")
            for arm, share in config.split.items():
                if (draw := draw - share) < 0:
                    name = arm
                    break
        return self.named(event.agent, name)

    def named(self, agent: str, name: str) -> ActivePolicy:
        """The agent's policy of that name, or its default one if the name has been withdrawn."""
        snapshot, pattern_of = self._current
        pattern = pattern_of(agent)
        key = pattern, name if (pattern, name) in snapshot.policies else DEFAULT_POLICY
        head = self._heads.get(agent)
        return snapshot.with_head(*key, head) if head else snapshot.policies[key]

    def configured(self, agent: str) -> ActivePolicy:
        """The agent's default policy, without its learned head."""
        snapshot, pattern_of = self._current
        return snapshot.policies[pattern_of(agent), DEFAULT_POLICY]

    def adopt(self, heads: Mapping[str, LearnedHead]) -> None:
        """Put these learned heads in force, by agent, in place of the last."""
        self._heads = heads

    def warm_up(self) -> None:
        """Fetch and load the models, now and before each reload takes effect."""
        self._current[0].warm_up()
        self._warm = True

    def require(self, check: Callable[[Policy], None]) -> None:
        """Run `check` on every policy, now and before each reload. It raises ConfigError."""
        for policy in self.active:
            check(policy.settings)
        self._checks.append(check)

    def watch(self, stop: threading.Event) -> None:
        self._watch.watch(stop)

    def refresh(self) -> None:
        self._watch.refresh()

    def _install(self, config: Config) -> set[Path]:
        snapshot = PolicySnapshot(config)
        for check in self._checks:
            for policy in snapshot.policies.values():
                check(policy.settings)
        if self._warm:
            snapshot.warm_up()
        self._current = snapshot, lru_cache(4096)(partial(agent_pattern, config))
        self._info.clear()
        for (pattern, name), policy in snapshot.policies.items():
            self._info.labels(name, pattern or "*", policy.version).set(1)
            log.info(
                "policy %s for agents %s is version %s",
                name,
                pattern or "*",
                policy.version,
                extra={"models": policy.scorer.models if policy.scorer else []},
            )
        return snapshot.files
