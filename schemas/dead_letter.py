"""The dead letter: a record that could not be handled, and why."""

from msgspec import Struct

from remand.schemas.verdict import Origin

KILLED_WORKER = "killed_worker"
DELETED_UNREAD = "deleted_unread"


class DeadLetter(Struct, kw_only=True):
    """`cause` is a code and `detail` a sentence. `record` is base64 on the wire, cut to fit.

    `origin` is where the event first came in; `position` is the record that failed, which differs
    for an escalation. `masked` says that `record`, `key` or `headers` had something masked.
    With cause `deleted_unread` it stands for `offsets` offsets from there on.
    """

    schema_version: int = 1
    cause: str
    detail: str
    worker: str
    origin: Origin
    position: Origin
    offsets: int = 1
    key: bytes | None = None
    headers: list[tuple[str, bytes | None]] = []
    record: bytes | None = None
    record_bytes: int = 0
    truncated: bool = False
    masked: bool = False
    timestamp: str
