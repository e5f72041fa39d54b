"""Small records that wait together go through a handler's stages together.

The code of one stage stays in the processor's caches and branch predictors while it runs on a
batch. All the stages together don't fit there, and take up to twice as long record by record.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from remand.schemas.sizes import SMALL_BYTES
from remand.streams.handler import Record, Stage
from remand.streams.partition import Partition

# These bound how long the loop goes without a look at its clock, and how far it overfills.
_MAX_RECORDS = 64
_MAX_BYTES = 4 * SMALL_BYTES


def next_batch(partition: Partition, room: int) -> list[Record]:
    """The first queued records, as far as they are small, new, and sure to fit the checkpoint."""
    progress, batch, size = partition.progress, list[Record](), 0
    if progress is None or progress.position < partition.start:
        return batch
    offsets = progress.clear_ahead(partition.queue[0].offset)
    least, end = offsets.start, offsets.stop
    for record in islice(partition.queue, max(0, min(room, _MAX_RECORDS))):
        size += (own := len(record.value or b""))
        if own >= SMALL_BYTES or size > _MAX_BYTES or not least <= record.offset < end:
            break
        batch.append(record)
        least = record.offset + 1
    return batch


def run_stages(stages: Sequence[Stage], batch: list[Record]) -> list[Any]:
    """For each record, what the last stage returned, or what any stage raised."""
    results: list[Any] = list(batch)
    sound = list(range(len(batch)))
    for stage in stages:
        for number in sound.copy():
            try:
                results[number] = stage(results[number])
            except Exception as error:
                results[number] = error
                sound.remove(number)
    return results
