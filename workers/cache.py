"""`worker cache`: fill Redis from the verdict topic."""

from remand.rules.redaction import redact
from remand.schemas.config.load import policy_for
from remand.schemas.errors import ConfigError
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.handler import Handler, Outputs, Record
from remand.workers.review.cache.entry import Entry, to_entry
from remand.workers.review.cache.stores import Store, open_store
from remand.workers.review.policies.reload import ConfigWatch
from remand.workers.runtime.context import WorkerContext


class CacheFiller(Handler):
    """Entries reach Redis before their offsets are committed, so an outage loses none."""

    def __init__(self, watch: ConfigWatch, store: Store) -> None:
        self._watch = watch
        self._store = store
        self._entries: list[Entry] = []

    def handle(self, record: Record) -> Outputs:
        verdict = decode_record(record.value, Verdict)
        # The verdict may be from an earlier release, or from before `redact` was set.
        personal = policy_for(self._watch.config, verdict.agent, verdict.policy_name).redact
        if entry := to_entry(redact(verdict, personal=personal)):
            self._entries.append(entry)
        return ()

    def tick(self) -> Outputs:
        if self._entries:
            self._store.put(self._entries)
            self._entries.clear()
        return ()


def run(context: WorkerContext) -> None:
    config = context.config
    if not config.redis_url:
        raise ConfigError("the cache worker needs `redis_url`; without it Laya keeps its own cache")
    watch = ConfigWatch(config, context.config_path, context.registry)
    watch.watch(context.stop)
    context.run_loop([config.topics.verdicts], CacheFiller(watch, open_store(config)))
