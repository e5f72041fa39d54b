"""The heads' topic: what it holds, how a head is promoted, and how a process follows it."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import msgspec

from remand.schemas.config.root import Config
from remand.schemas.errors import ConfigError, RemandError
from remand.schemas.learning import Erasure, HeadChoice, HeadRecord, LearnedHead, Round
from remand.schemas.times import format_time
from remand.streams.handler import Output
from remand.streams.offsets import NoSuchTopic
from remand.streams.scan import partitions_of, scan
from remand.streams.send import send
from remand.workers.review.policies import Policies

log = logging.getLogger(__name__)

# An agent's candidates take these keys in turn, so that compaction bounds the topic.
_KEPT_CANDIDATES = 20
_KEPT_PROMOTIONS = 10
_FIRST_READ_S = 10
# A program that can do without a broker is not kept waiting as long for one that is down.
_FIRST_READ_IN_A_PROGRAM_S = 3
_decode = msgspec.json.Decoder(HeadRecord).decode


class Heads:
    """The newest record of each key. A stack that has no such topic has no learned heads."""

    def __init__(self, config: Config, records: Iterable[HeadRecord] = ()) -> None:
        self._config = config
        self._resume: dict[int, int] = {}
        self.records = {_key(record): record for record in records}

    def refresh(self) -> bool:
        """Read to the topic's end, and say whether anything changed."""
        records, resume = dict(self.records), dict(self._resume)
        try:
            for record in scan(self._config, self._config.topics.heads, resume=self._resume):
                resume[record.partition] = record.offset + 1
                try:
                    found = _decode(record.value or b"")
                    records[_key(found)] = found
                except (ValueError, RecursionError) as error:
                    log.warning("%s@%d is skipped: %s", record.topic, record.offset, error)
        except NoSuchTopic:
            return False
        changed = records != self.records
        self.records, self._resume = records, resume
        return changed

    def agents(self) -> list[str]:
        records = self.records.values()
        return sorted({r.agent for r in records if isinstance(r, LearnedHead | HeadChoice)})

    def of(self, agent: str) -> list[LearnedHead]:
        """The agent's candidates and the heads that it can return to, newest first."""
        offered = (r for r in self.records.values() if isinstance(r, LearnedHead))
        found = {h.number: h for h in (*offered, *self.choice(agent).heads) if h.agent == agent}
        return [found[number] for number in sorted(found, reverse=True)]

    def choice(self, agent: str) -> HeadChoice:
        found = self.records.get(f"choice/{agent}")
        return found if isinstance(found, HeadChoice) else HeadChoice(agent=agent)

    def in_force(self) -> dict[str, LearnedHead]:
        choices = (r for r in self.records.values() if isinstance(r, HeadChoice))
        return {choice.agent: choice.heads[-1] for choice in choices if choice.heads}

    def round(self, agent: str, base: str) -> Round:
        found = self.records.get(f"round/{base}/{agent}")
        return found if isinstance(found, Round) else Round(agent=agent, base=base)

    def publish(self, record: HeadRecord) -> None:
        """One record is one whole change, so a process that dies leaves none half made."""
        key = _key(record)
        output = Output(self._config.topics.heads, key.encode(), msgspec.json.encode(record))
        send(self._config, [output])
        self.records = self.records | {key: record}

    def promote(self, agent: str, version: str, by: str, automatic: bool = False) -> None:
        head = next((head for head in self.of(agent) if head.version == version), None)
        if head is None:
            raise RemandError(f"agent {agent} has no head {version}; `remand heads` lists them")
        earlier = [other for other in self.choice(agent).heads if other.version != version]
        self._choose(agent, [*earlier, head][-_KEPT_PROMOTIONS:], by, automatic)

    def roll_back(self, agent: str, by: str) -> None:
        if not (promoted := self.choice(agent).heads):
            raise RemandError(f"agent {agent} has no learned head in force")
        self._choose(agent, promoted[:-1], by, automatic=False)

    def _choose(self, agent: str, heads: list[LearnedHead], by: str, automatic: bool) -> None:
        now = format_time(time.time())
        self.publish(
            HeadChoice(agent=agent, heads=heads, automatic=automatic, by=by, timestamp=now)
        )


def read_heads(config: Config) -> Heads:
    heads = Heads(config)
    heads.refresh()
    return heads


@contextmanager
def follow_heads(
    policies: Policies,
    heads: Heads | None = None,
    *,
    wait_s: float = _FIRST_READ_S,
    after_read: Callable[[], None] = lambda: None,
) -> Iterator[None]:
    """Keep the promoted heads in force. In an outage, those that were last read stay.

    The first read is given up to `wait_s`, so that a restart doesn't change verdicts.
    """
    heads = heads or Heads(policies.config)
    stop, tried = threading.Event(), threading.Event()
    policies.adopt(heads.in_force())

    def follow() -> None:
        failure = None
        while not stop.is_set():
            try:
                if heads.refresh():
                    policies.adopt(heads.in_force())
                after_read()
                failure = None
            except ConfigError:
                # Kafka refuses this process as a whole, which its own work reports.
                pass
            except Exception as error:
                if failure != str(error) and not stop.is_set():
                    unexpected = not isinstance(error, RemandError)
                    log.warning("learned heads stay as they are: %s", error, exc_info=unexpected)
                failure = str(error)
            tried.set()
            stop.wait(policies.config.learning.refresh_s)

    thread = threading.Thread(target=follow, name="remand-heads", daemon=True)
    thread.start()
    try:
        tried.wait(wait_s)
        yield
    finally:
        stop.set()
        # It may be waiting for a broker that is down, which must not hold up a shutdown.
        thread.join(0.3)


def follow_named_broker(policies: Policies) -> AbstractContextManager[None]:
    """For a user's own program, which connects to no broker unless its config names one."""
    if not policies.config.kafka.get("bootstrap.servers"):
        return nullcontext()
    return follow_heads(policies, wait_s=_FIRST_READ_IN_A_PROGRAM_S)


def tell_devices_to_erase(config: Config, mark: str) -> None:
    """Raises NoSuchTopic where there is no heads' topic, and so no way to tell them."""
    # A broker that creates topics on first use would make this one uncompacted.
    partitions_of(config, config.topics.heads)
    Heads(config).publish(Erasure(mark=mark, until=time.time()))


def _key(record: HeadRecord) -> str:
    if isinstance(record, Erasure):
        return f"erasure/{record.mark}"
    if isinstance(record, LearnedHead):
        return f"head/{record.number % _KEPT_CANDIDATES}/{record.agent}"
    if isinstance(record, Round):
        return f"round/{record.base}/{record.agent}"
    return f"choice/{record.agent}"
