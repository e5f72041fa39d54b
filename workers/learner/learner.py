"""One pass of the learner: federated rounds, rollbacks and new candidates."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from prometheus_client import CollectorRegistry, Counter

from remand.schemas.errors import BadRecord
from remand.schemas.event import Event
from remand.schemas.identity import digest
from remand.schemas.learning import LEAST_LABELS, HeadUpdate, LearnedHead, Round, Trial
from remand.schemas.times import format_time, parse_time
from remand.schemas.wire import decode_record
from remand.streams.scan import scan
from remand.workers.heads import Heads
from remand.workers.learner.examples import Example, Scored, Table, score
from remand.workers.learner.federation import next_round
from remand.workers.learner.labels import Labels
from remand.workers.learner.thresholds import Setting
from remand.workers.learner.trial import is_worse, propose
from remand.workers.review.policies import ActivePolicy, Policies
from remand.workers.review.scoring.learned import as_vector, as_weights, base_of
from remand.workers.store.store import AuditStore

log = logging.getLogger(__name__)

ROUNDS_PER_HEAD = 20
_RESULTS = ("offered", "refused", "too_few", "promoted", "rolled_back", "round", "error")


class Agent(NamedTuple):
    """`policy` is its configured one, whose scorer `base` identifies."""

    name: str
    policy: ActivePolicy
    base: str

    def setting(self, promoted: Sequence[LearnedHead] = ()) -> Setting:
        """That of the last head, if it fits the scorer, or else the configured one."""
        if promoted and (head := promoted[-1]).base == self.base:
            return Setting(as_vector(head.weights), head.pass_below, head.fail_above, head.phrases)
        laya = self.policy.settings.laya
        return Setting(as_vector({}), laya.pass_below, laya.fail_above)


class Learner:
    """Its state is on the topics and in the store, so it may be killed at any time.

    `progress` is called for each event that is scored.
    """

    def __init__(
        self,
        policies: Policies,
        store: AuditStore,
        registry: CollectorRegistry | None = None,
        progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._policies, self._config, self._progress = policies, policies.config, progress
        self._heads, self._labels = Heads(self._config), Labels(self._config, store)
        self._tried_until: dict[tuple[str, str], float] = {}
        self._results = Counter(
            "remand_learner_results_total", "What the learner did", ["result"], registry=registry
        )
        for result in _RESULTS:
            self._results.labels(result)

    def run_once(self) -> bool:
        """Whether it went well for every agent. One agent's fault doesn't stop the others."""
        self._heads.refresh()
        updates, went_well = self._read_updates(), True
        for name in sorted({*self._labels.agents(), *updates}):
            policy = self._policies.configured(name)
            if policy.scorer is None:
                continue
            try:
                agent = Agent(name, policy, base_of(policy.settings.laya, policy.scorer))
                self._average(agent, updates.get(name, {}))
                self._refit(agent)
            except Exception:
                log.exception("can't learn for agent %s", name)
                self._results.labels("error").inc()
                went_well = False
        return went_well

    def _read_updates(self) -> dict[str, dict[str, HeadUpdate]]:
        updates: dict[str, dict[str, HeadUpdate]] = defaultdict(dict)
        for record in scan(self._config, self._config.topics.head_updates):
            try:
                update = decode_record(record.value, HeadUpdate)
                updates[update.agent][update.device] = update
            except BadRecord as error:
                log.warning("%s@%d is skipped: %s", record.topic, record.offset, error.cause)
        return updates

    def _average(self, agent: Agent, by_device: dict[str, HeadUpdate]) -> None:
        start = self._heads.round(agent.name, agent.base)
        updates = [
            update
            for update in by_device.values()
            if (update.base, update.round) == (start.base, start.number)
            and update.labels >= LEAST_LABELS
        ]
        if len(updates) < self._config.learning.min_devices:
            return
        result = next_round(start, updates)
        # The head goes first: a learner that dies in between then only repeats the round.
        if result.number % ROUNDS_PER_HEAD == 0 and not self._try(
            agent, self._examples(agent), result
        ):
            untested = agent.setting()._replace(vector=as_vector(result.weights))
            self._offer(agent, untested, "devices", sum(update.labels for update in updates))
        self._heads.publish(result)
        self._note(agent, "round", f"round {result.number} had {len(updates)} devices")

    def _refit(self, agent: Agent) -> None:
        times = [row.labelled_at for row in self._labels.newest(agent.name)]
        offered = (h.labels_until for h in self._heads.of(agent.name) if h.base == agent.base)
        since_s = max([self._tried_until.get((agent.name, agent.base), 0.0), *offered])
        if sum(at > since_s for at in times) < self._config.learning.min_labels:
            return
        examples = self._examples(agent)
        if not self._roll_back(agent, examples) and not self._try(
            agent, examples, until_s=max(times)
        ):
            self._note(agent, "too_few", f"{len(examples)} labels hold too few of PASS or FAIL")
        self._tried_until[agent.name, agent.base] = max(times)

    def _examples(self, agent: Agent) -> list[Example]:
        def scored(event: Event) -> Scored | None:
            self._progress()
            return score(event, agent.policy)

        examples = self._labels.examples(agent.name, agent.base, scored)
        # Scoring is slow, and a person may have promoted a head meanwhile.
        self._heads.refresh()
        return examples

    def _roll_back(self, agent: Agent, examples: list[Example]) -> bool:
        """Undo an automatic promotion that the labels since then speak against."""
        choice = self._heads.choice(agent.name)
        if not choice.automatic or not self._config.learning.auto_promote:
            return False
        promoted_s = parse_time(choice.timestamp)
        later = [example for example in examples if example.at > promoted_s]
        present, earlier = agent.setting(choice.heads), agent.setting(choice.heads[:-1])
        if not later or not is_worse(Table.of(later), present, agent.setting(), earlier):
            return False
        self._heads.roll_back(agent.name, "the learner")
        self._note(agent, "rolled_back", f"{choice.heads[-1].version} did worse than the last")
        return True

    def _try(
        self,
        agent: Agent,
        examples: list[Example],
        average: Round | None = None,
        until_s: float = 0.0,
    ) -> bool:
        """Test a new head, or the devices' `average`. False if the labels are too few for that."""
        present = agent.setting(self._heads.choice(agent.name).heads)
        vector = as_vector(average.weights) if average else None
        if not (candidate := propose(examples, agent.setting(), present, vector)):
            return False
        setting, trial, objection = candidate
        if objection:
            self._note(agent, "refused", f"a new head is not offered, since {objection}")
            return True
        source: Literal["server", "devices"] = "devices" if average else "server"
        version = self._offer(agent, setting, source, len(examples) - trial.labels, until_s, trial)
        if version and self._config.learning.auto_promote:
            self._heads.promote(agent.name, version, "the learner", automatic=True)
            self._note(agent, "promoted", f"{version} is in force")
        return True

    def _offer(
        self,
        agent: Agent,
        setting: Setting,
        source: Literal["server", "devices"],
        labels: int,
        until_s: float = 0.0,
        trial: Trial | None = None,
    ) -> str | None:
        """The head's version, or None if it has been offered before."""
        weights, earlier = as_weights(setting.vector), self._heads.of(agent.name)
        rest = setting.pass_below, setting.fail_above, setting.phrases.hex()
        version = digest(agent.name, agent.base, weights, *rest)[:8]
        if any(head.version == version for head in earlier):
            return None
        head = LearnedHead(
            agent=agent.name,
            number=earlier[0].number + 1 if earlier else 1,
            version=version,
            base=agent.base,
            source=source,
            weights=weights,
            phrases=setting.phrases,
            pass_below=setting.pass_below,
            fail_above=setting.fail_above,
            labels=labels,
            labels_until=until_s,
            trial=trial,
            timestamp=format_time(time.time()),
        )
        self._heads.publish(head)
        self._note(agent, "offered", f"{version} is a candidate")
        return version

    def _note(self, agent: Agent, result: str, message: str) -> None:
        self._results.labels(result).inc()
        log.info("agent %s: %s", agent.name, message)
