"""A model of Kafka around the loop's logic, and a handler that does what each record says."""

import math
import time
from concurrent.futures import Future

import msgspec

from remand.schemas.config.load import parse_config
from remand.schemas.dead_letter import DeadLetter
from remand.schemas.errors import BadRecord, Unavailable
from remand.streams.handler import Handler, Output, Record
from remand.streams.metrics import StreamMetrics
from remand.streams.partition import Partition
from remand.streams.progress import Progress
from remand.streams.work import Work

CONFIG = parse_config({"stream": {"record_bytes": 65536, "max_in_flight_bytes": 4000}})
TOPICS = CONFIG.topics
KEYS = [(TOPICS.outputs, 0), (TOPICS.escalations, 0)]


class Killed(BaseException):
    """The end of a worker's process."""


class Moody(Handler):
    """Does what the record's value says, and names the record's origin in its verdict."""

    defers_large_records = True

    def __init__(self):
        self.open, self.tried = [], set()

    def handle(self, record):
        verdict = [Output(TOPICS.verdicts, None, msgspec.json.encode(record.origin))]
        if record.value == b"kills":
            raise Killed
        if record.value == b"bad":
            raise BadRecord("bad", "bad")
        if record.value == b"flaky" and (record.topic, record.offset) not in self.tried:
            self.tried.add((record.topic, record.offset))
            raise Unavailable
        if not record.value.startswith(b"slow"):
            return verdict
        self.open.append((Future(), verdict, record))
        return self.open[-1][0]

    def sender(self, record):
        return record.value[:8].decode()

    def working(self):
        return any(not future.cancelled() for future, *_ in self.open)

    def resolve(self, index, how):
        future, verdict, record = self.open.pop(index % len(self.open))
        if how == "cancel":
            future.cancel()
        elif future.set_running_or_notify_cancel():
            if record.value.startswith(b"slow, kills"):
                raise Killed
            errors = {"down": Unavailable(), "crash": ZeroDivisionError()}
            future.set_exception(errors[how]) if how in errors else future.set_result(verdict)


class Model:
    """With `notes`, the worker knows where each log ends, and so leaves notes on its start."""

    def __init__(
        self, max_in_flight=4, clock=time.monotonic, notes=False, config=CONFIG, staged=False
    ):
        self.logs = {key: [] for key in KEYS}
        self.commits = dict.fromkeys(KEYS, (0, ""))
        self.inputs, self.outcomes, self.letters = [], [], []
        self.cursors, self.starts = {}, 0
        self._staged = staged
        self._options = config, max_in_flight, clock, notes
        self.restart()

    def restart(self):
        """A new process, which knows only what was committed."""
        config, max_in_flight, clock, _ = self._options
        self.handler, self.starts = Moody(), self.starts + 1
        if self._staged:
            self.handler.stages = (lambda record: record, self.handler.handle)
        metrics = StreamMetrics("m", None)
        self.work = Work(
            config, "model", self.handler, metrics, self._refetch, max_in_flight, clock, (0,)
        )
        for key in KEYS:
            self.reassign(key)

    def append(self, key, value, gap=0, headers=()):
        log, value = self.logs[key], value.ljust(33_000) if b"large" in value else value
        record = Record(*key, (log[-1].offset + 1 if log else 0) + gap, None, value, headers, 1)
        log.append(record)
        if not headers:
            self.inputs.append(msgspec.json.encode(record.position))

    def reassign(self, key):
        self.work.drop([key])
        end = self.logs[key][-1].offset + 1 if self.logs[key] and self._options[-1] else 0
        self.work.partitions[key] = Partition(Progress(*self.commits[key]), end=end)
        self.cursors[key] = self.commits[key][0]

    def hand_over(self, key):
        self.work.suspects.release([key])
        self.commit()
        self.reassign(key)

    def read(self, key, count):
        for record in [r for r in self.logs[key] if r.offset >= self.cursors[key]][:count]:
            self.work.partitions[key].queue.append(record)
            self.cursors[key] = record.offset + 1
        self.work.collect()
        self.work.begin(math.inf)

    def commit(self, how="commits", max_bytes=math.inf):
        self.work.tick()
        outputs, checkpoints = self.work.uncommitted(max_bytes)
        if how in ("commits", "commits unheard"):
            self.commits |= checkpoints
            for output in outputs:
                self._write(output)
        if how == "commits":
            self.work.committed(outputs)
        elif how == "dies":
            self.restart()
        elif how != "aborts":
            for key in KEYS:
                self.reassign(key)

    def run_out(self, rounds, count=3):
        """Go on with no more faults than the records cause, until each has an outcome."""
        for _ in range(rounds):
            try:
                for key in KEYS:
                    self.read(key, count)
                while self.handler.open:
                    self.handler.resolve(0, "ok")
                self.commit()
            except Killed:
                self.restart()
            is_read = all(
                not log or self.cursors[k] > log[-1].offset for k, log in self.logs.items()
            )
            if is_read and self.work.idle and not self.work.has_queued:
                return

    def _refetch(self, place):
        future = Future()
        log = self.logs[place.topic, place.partition]
        future.set_result(next((record for record in log if record.offset == place.offset), None))
        return future

    def _write(self, output):
        if output.topic == TOPICS.verdicts:
            self.outcomes.append(output.value)
        elif output.topic == TOPICS.dead_letters:
            self.letters.append(letter := msgspec.json.decode(output.value, type=DeadLetter))
            self.outcomes.append(msgspec.json.encode(letter.origin))
        else:
            assert output.topic == TOPICS.escalations
            self.append(KEYS[1], output.value, headers=output.headers)
