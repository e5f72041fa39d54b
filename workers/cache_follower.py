"""Fill the cache inside Laya's process, where there is no Redis and so no cache worker."""

from contextlib import AbstractContextManager

from remand.schemas.config.root import Config
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.following import following
from remand.streams.handler import Record
from remand.workers.review.cache.verdict_cache import VerdictCache


def follow_verdicts(config: Config, cache: VerdictCache) -> AbstractContextManager[None]:
    """Reading the topic brings in the referee's and people's verdicts as well as our own."""

    def note(record: Record) -> None:
        cache.remember(decode_record(record.value, Verdict))

    return following(config, config.topics.verdicts, note)
