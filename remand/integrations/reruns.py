"""Link what an agent publishes to the correction request that it is being run again for."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from remand.schemas.feedback import Correction
from remand.schemas.json_values import encode_loosely
from remand.schemas.wire import decode_record
from remand.streams.attempt_scope import attempt_scope


def answering(
    request: Correction | Mapping[str, Any] | str | bytes,
) -> AbstractContextManager[object]:
    """What this thread or task publishes meanwhile belongs to the request, and starts no chain.

    It is for a webhook, or another process that `rewrite` calls. `request` may be its JSON.
    """
    body = request.encode() if isinstance(request, str) else request
    encoded = body if isinstance(body, bytes) else encode_loosely(body)
    return attempt_scope(decode_record(encoded, Correction))
