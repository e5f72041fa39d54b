"""Watch the calls of an `openai` or `anthropic` client, which are built in the same way."""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import cache
from inspect import iscoroutinefunction
from typing import Any, Protocol

from remand.integrations.safe_publisher import quietly


class StreamReader(Protocol):
    def read_chunk(self, chunk: Any) -> None: ...

    def end_stream(self) -> None: ...


def watched_copy(client: Any, observe: Callable[[Any, Any], None]) -> Any:
    """A copy of the client that shows `observe` each request's options and its result."""
    # Watching a watched client replaces the first watch, so that no answer is published twice.
    base: Any = getattr(client, "_remand_base", type(client))

    # Every method of every resource ends in `request`, and `with_options` keeps the class.
    def request(self: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
        result = base.request(self, cast_to, options, **kwargs)
        with quietly():
            observe(options, result)
        return result

    async def async_request(self: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
        result = await base.request(self, cast_to, options, **kwargs)
        with quietly():
            observe(options, result)
        return result

    is_async = iscoroutinefunction(base.request)
    members = {"request": async_request if is_async else request, "_remand_base": base}
    watched = client.copy()
    watched.__class__ = type(base.__name__, (base,), members)
    return watched


def watch_stream(stream: Any, reader: StreamReader) -> None:
    """Show the reader each chunk that the caller takes. The stream stays of its own type."""
    stream.remand_reader = reader
    stream.__class__ = _watched_type(stream.__class__)


@cache
def _watched_type(base: Any) -> type:
    def take(self: Any) -> Any:
        try:
            chunk = base.__next__(self)
        except StopIteration:
            with quietly():
                self.remand_reader.end_stream()
            raise
        with quietly():
            self.remand_reader.read_chunk(chunk)
        return chunk

    async def async_take(self: Any) -> Any:
        try:
            chunk = await base.__anext__(self)
        except StopAsyncIteration:
            with quietly():
                self.remand_reader.end_stream()
            raise
        with quietly():
            self.remand_reader.read_chunk(chunk)
        return chunk

    def chunks(self: Any) -> Iterator[Any]:
        for chunk in base.__iter__(self):
            with quietly():
                self.remand_reader.read_chunk(chunk)
            yield chunk
        with quietly():
            self.remand_reader.end_stream()

    async def async_chunks(self: Any) -> AsyncIterator[Any]:
        async for chunk in base.__aiter__(self):
            with quietly():
                self.remand_reader.read_chunk(chunk)
            yield chunk
        with quietly():
            self.remand_reader.end_stream()

    if hasattr(base, "__anext__"):
        return type(base.__name__, (base,), {"__anext__": async_take, "__aiter__": async_chunks})
    return type(base.__name__, (base,), {"__next__": take, "__iter__": chunks})
