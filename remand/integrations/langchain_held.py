"""What the vendor's server holds for a LangChain model call, beyond the messages it is given."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from cachetools import LRUCache
from langchain_core.messages import BaseMessage

from remand.schemas.readers.requests import held_for_call

_MAX_RESPONSES = 50_000

# Each response whose whole history was seen, with that history. A callback may serve just one run.
_whole: LRUCache[int, bool] = LRUCache(_MAX_RESPONSES)
_lock = threading.Lock()


class HeldHistory:
    """`partial` names what only the server has.

    With `use_previous_response_id`, a model goes on from the last response among its messages. The
    server has all that led to it, even if the messages have since been trimmed or summarised.
    """

    def __init__(
        self, messages: Sequence[BaseMessage], params: Mapping[str, Any], model: Mapping[str, Any]
    ) -> None:
        self.partial = held_for_call({"cached_content": model.get("cached_content"), **params})
        self._history: int | None = None
        if not model.get("use_previous_response_id"):
            return
        ids = list(map(_response_id, messages))
        last = max((index for index, found in enumerate(ids) if found), default=None)
        if last is not None:
            key = hash((ids[last], _digest(messages[:last])))
            with _lock:
                if not _whole.get(key):
                    self.partial.append("previous_response_id")
        if not self.partial:
            self._history = _digest(messages)

    def add_reply(self, reply: BaseMessage | str) -> None:
        if self._history is not None and isinstance(reply, BaseMessage):
            with _lock:
                _whole[hash((_response_id(reply), self._history))] = True


def _response_id(message: BaseMessage) -> str | None:
    found = message.response_metadata.get("id")
    return found if isinstance(found, str) and found.startswith("resp_") else None


def _digest(messages: Sequence[BaseMessage]) -> int:
    # A system prompt may be written anew for each call.
    return hash(tuple(str(message.text) for message in messages if message.type != "system"))
