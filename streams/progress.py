"""Which offsets of a partition are finished, and how a commit records that.

A commit holds the lowest unfinished offset. If later ones are finished, its metadata reads
`remand/1:<that offset>:<span>:<bitmap>`. The bitmap is base64 over zlib, and bit i (lowest bit of
each byte first) is set when offset + i is finished or holds no record. Any bytes after the bitmap
are a note for the partition's next owner, which earlier releases pass over.
"""

import base64
import zlib
from collections import OrderedDict, deque

from remand.schemas.errors import RemandError

# A bitmap this long and a note fit a broker's 4,096 characters of metadata, compressed or not.
MAX_SPAN = 24_000

_FAMILY = "remand/"
_VERSION = f"{_FAMILY}1"


class Progress:
    """Starts from a commit. A record that is admitted and not held counts as finished."""

    def __init__(self, offset: int = 0, metadata: str | None = None) -> None:
        self.position = max(offset, 0)
        self._end, unfinished, self.note = _decode(self.position, metadata or "")
        self._inherited = deque(unfinished)
        self._held: OrderedDict[int, None] = OrderedDict()

    def admit(self, offset: int) -> bool:
        """Move past the record at this offset. False if it was finished or admitted before."""
        if offset < self.position:
            return False
        self.position = offset + 1
        self._end, is_new = max(self._end, offset + 1), offset >= self._end
        inherited = self._inherited
        # An unfinished offset that never comes again has been lost to retention or compaction.
        while inherited and inherited[0] <= offset:
            is_new |= inherited.popleft() == offset
        return is_new

    def hold(self, offset: int) -> None:
        """Keep the record that was just admitted unfinished."""
        self._held[offset] = None

    def release(self, offset: int) -> None:
        del self._held[offset]

    def blocker(self, offset: int) -> int | None:
        """The held offset that must finish before this one fits in the bitmap."""
        if self._held and offset - (oldest := next(iter(self._held))) >= MAX_SPAN:
            return oldest
        return None

    def clear_ahead(self, offset: int) -> range:
        """From the next record's offset on, those that are new and that nothing held can block."""
        start = max(offset, self._end)
        return range(start, next(iter(self._held), offset) + MAX_SPAN)

    def is_finished(self, offset: int) -> bool:
        return offset < self._end and offset not in self._held and offset not in self._inherited

    def unfinished_below(self, end: int) -> range:
        """From the first offset still to be admitted up to `end`. Some may be finished."""
        return range(self._inherited[0] if self._inherited else self._end, end)

    def checkpoint(self) -> tuple[int, str]:
        """The offset and metadata to commit."""
        unfinished = [*self._held, *self._inherited]
        lowest = unfinished[0] if unfinished else self._end
        span = self._end - lowest
        if span == len(unfinished):
            if not self.note:
                return lowest, ""
            span, unfinished = 0, []
        bitmap = bytearray(b"\xff") * ((span + 7) // 8)
        for offset in unfinished:
            bitmap[(offset - lowest) >> 3] ^= 1 << ((offset - lowest) & 7)
        packed = base64.b64encode(zlib.compress(bitmap + self.note, 1)).decode()
        return lowest, f"{_VERSION}:{lowest}:{span}:{packed}"


def _decode(offset: int, metadata: str) -> tuple[int, list[int], bytes]:
    """The end of the stretch that the metadata covers, its unfinished offsets, and the note."""
    if not metadata.startswith(_FAMILY):
        return offset, [], b""
    version, *fields = metadata.split(":")
    if version != _VERSION:
        raise RemandError(f"this group's offsets are in format {version}: upgrade Remand")
    try:
        lowest, span, packed = fields
        if int(lowest) != offset:  # someone has moved the offset, to read from there again
            return offset, [], b""
        bitmap = zlib.decompress(base64.b64decode(packed))
        unfinished = [offset + i for i in range(int(span)) if not bitmap[i >> 3] >> (i & 7) & 1]
    except (ValueError, IndexError, zlib.error) as error:
        raise RemandError(
            f"the metadata of committed offset {offset} is damaged: reset the group's offsets"
        ) from error
    return offset + int(span), unfinished, bitmap[(int(span) + 7) // 8 :]
