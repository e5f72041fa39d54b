"""Counts outcomes as an outside reader would. On purpose, it shares no code with Remand."""

import json
import time
from collections import Counter

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition


class Checker:
    def __init__(self, address, prefix):
        self.inputs = {}  # position -> the record's key, which the traffic sets to its event's id
        self.outcomes = Counter()
        self.tiers = Counter()
        self.failed, self.blamed = set(), set()
        self.starts, self.ends = Counter(), Counter()
        self.fell_back, self.passed_attempts = set(), set()
        self._event_ids = {}
        self._readers = {
            f"{prefix}.outputs": self._input,
            f"{prefix}.attempts": self._input,
            f"{prefix}.verdicts": self._verdict,
            f"{prefix}.dead-letters": self._dead_letter,
            f"{prefix}.corrections": self._correction,
        }
        self._positions = {}
        self._consumer = Consumer(
            {
                "bootstrap.servers": address,
                "group.id": "checker",
                "isolation.level": "read_committed",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 20,
                "fetch.queue.backoff.ms": 10,
                "log_level": 0,
            }
        )

    def catch_up(self, timeout_s=300):
        """Read every partition to its end."""
        topics = self._consumer.list_topics(timeout=timeout_s).topics
        unread = {(name, number) for name in self._readers for number in topics[name].partitions}
        self._consumer.assign(
            [TopicPartition(*key, self._positions.get(key, OFFSET_BEGINNING)) for key in unread]
        )
        deadline_s = time.monotonic() + timeout_s
        while unread:
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"could not read {sorted(unread)} to the end")
            for message in self._consumer.consume(1000, 0.05):
                key = message.topic(), message.partition()
                if not message.error():
                    self._positions[key] = message.offset() + 1
                    self._readers[message.topic()](message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(key)
        self._consumer.unassign()

    def findings(self):
        """Every count is zero if the promises held."""
        return {
            "lost": len(self.inputs.keys() - self.outcomes.keys()),
            "duplicated": sum(count - 1 for count in self.outcomes.values()),
            "outcomes of no record": len(self.outcomes.keys() - self.inputs.keys()),
            "verdicts on the wrong event": sum(
                self.inputs.get(position, event_id) != event_id
                for position, event_id in self._event_ids.items()
            ),
            "records wrongly blamed for a death": sum(
                not self.inputs.get(position, "").startswith("killer") for position in self.blamed
            ),
            "events with several chains": sum(
                max(self.starts[event], self.ends[event]) > 1 for event in self.starts | self.ends
            ),
            "failed events with no ended chain": len(self.failed - self.ends.keys()),
            "fallbacks after a passed attempt": len(self.fell_back & self.passed_attempts),
        }

    @property
    def attempts(self):
        return sum(topic.endswith(".attempts") for topic, *_ in self.inputs)

    def close(self):
        self._consumer.close()

    def _input(self, message):
        self.inputs[message.topic(), message.partition(), message.offset()] = message.key().decode()

    def _verdict(self, message):
        verdict = json.loads(message.value())
        if verdict["revision"] == 1:
            self._event_ids[self._count(verdict, verdict["tier"])] = verdict["event_id"]
            if verdict.get("parent_id") is None and verdict["verdict"] == "FAIL":
                self.failed.add(verdict["event_id"])
            elif verdict.get("parent_id") and verdict["verdict"] == "PASS":
                self.passed_attempts.add(verdict["root_id"])

    def _dead_letter(self, message):
        letter = json.loads(message.value())
        position = self._count(letter, "dead letter")
        if letter.get("cause") == "killed_worker":
            self.blamed.add(position)

    def _correction(self, message):
        step = json.loads(message.value())
        if step["status"] == "fallback":
            self.fell_back.add(step["root_id"])
        if step["status"] != "requested":
            self.ends[step["root_id"]] += 1
        elif step["attempt"] == 1:
            self.starts[step["root_id"]] += 1

    def _count(self, outcome, tier):
        position = tuple(outcome["origin"].get(part) for part in ("topic", "partition", "offset"))
        self.outcomes[position] += 1
        self.tiers[tier] += 1
        return position
