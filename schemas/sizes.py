"""What a record's size says about the cost of reviewing it."""

from bisect import bisect

# Events of one class wait only for each other. Class 0, the small ones, is most of all traffic.
SMALL_BYTES = 32 * 1024
_CLASS_STARTS = (SMALL_BYTES, 128 * 1024, 512 * 1024)
SIZE_CLASSES = len(_CLASS_STARTS) + 1


def size_class(size_bytes: int) -> int:
    return bisect(_CLASS_STARTS, size_bytes)


def decoded_bytes(record: bytes) -> int:
    """About the memory that a JSON record takes once decoded, when each value is an object."""
    values = record.count(b",") + record.count(b"[") + 2 * record.count(b"{")
    return 2000 + 2 * len(record) + 80 * values
