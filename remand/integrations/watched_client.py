"""Watch the calls of an `openai` or `anthropic` client, which are built in the same way."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from functools import cache
from inspect import iscoroutinefunction
from typing import Any, Protocol

import msgspec

from remand.integrations.safe_publisher import quietly
from remand.schemas.readers.conversation import plain
from remand.schemas.readers.messages import Fields


class ReplyReader(Protocol):
    """Takes one call's reply as JSON data: whole, or as the chunks of a stream and then its end."""

    def read_reply(self, reply: Fields) -> None: ...

    def read_chunk(self, chunk: Fields) -> None: ...

    def end_stream(self) -> None: ...


def watched_copy(
    client: Any, paths: tuple[str, ...], start: Callable[[Fields], ReplyReader]
) -> Any:
    """A copy of the client. For each POST to one of the `paths`, `start` gets the request."""
    # Watching a watched client replaces the first watch, so that no answer is published twice.
    base: Any = getattr(client, "_remand_base", type(client))

    def observe(options: Any, result: Any) -> Any:
        with quietly():
            if options.method == "post" and options.url.partition("?")[0].endswith(paths):
                sent = {**options.json_data, **(options.extra_json or {})}
                _watch(result, start(sent), is_stream=bool(sent.get("stream")))
        return result

    # Every method of every resource ends in `request`, and `with_options` keeps the class.
    def request(self: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
        return observe(options, base.request(self, cast_to, options, **kwargs))

    async def async_request(self: Any, cast_to: Any, options: Any, **kwargs: Any) -> Any:
        return observe(options, await base.request(self, cast_to, options, **kwargs))

    is_async = iscoroutinefunction(base.request)
    members = {"request": async_request if is_async else request, "_remand_base": base}
    watched = client.copy()
    watched.__class__ = type(base.__name__, (base,), members)
    return watched


def _watch(result: Any, reader: ReplyReader, *, is_stream: bool) -> None:
    if response := getattr(result, "http_response", None):
        _Body(reader, is_stream=is_stream).watch(response)
    elif is_stream:
        result.remand_reader = reader
        result.__class__ = _watched_type(result.__class__)
    else:
        reader.read_reply(plain(result))


class _Body:
    """A raw response's body is the caller's to read, once, so it is copied as the caller reads."""

    def __init__(self, reader: ReplyReader, *, is_stream: bool) -> None:
        self._reader = reader
        self._is_stream = is_stream
        self._held = bytearray()

    def watch(self, response: Any) -> None:
        if response.is_closed:
            self._add(response.content)
            self._end()
            return

        # `read`, `iter_text` and `iter_lines` all go through these two.
        def iter_bytes(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            del response.iter_bytes
            for data in response.iter_bytes(*args, **kwargs):
                self._add(data)
                yield data
            self._end()

        async def aiter_bytes(*args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
            del response.aiter_bytes
            async with aclosing(response.aiter_bytes(*args, **kwargs)) as pieces:
                async for data in pieces:
                    self._add(data)
                    yield data
            self._end()

        response.iter_bytes, response.aiter_bytes = iter_bytes, aiter_bytes

    def _add(self, data: bytes) -> None:
        self._held += data
        if self._is_stream and b"\n" in data:
            *lines, self._held = self._held.split(b"\n")
            # Both vendors write each event's JSON on one line.
            for line in lines:
                if line.startswith(b"data:"):
                    self._read_event(line.removeprefix(b"data:").strip())

    def _read_event(self, data: bytearray) -> None:
        with quietly():
            if data.startswith(b"{"):
                self._reader.read_chunk(msgspec.json.decode(data))
            elif data == b"[DONE]":
                self._reader.end_stream()

    def _end(self) -> None:
        with quietly():
            if self._is_stream:
                self._add(b"\n")
                self._reader.end_stream()
            else:
                self._reader.read_reply(msgspec.json.decode(self._held))


@cache
def _watched_type(base: Any) -> type:
    """The stream's own type, showing its reader each chunk that the caller takes."""

    def shown(stream: Any, chunk: Any) -> Any:
        with quietly():
            stream.remand_reader.read_chunk(plain(chunk))
        return chunk

    def end(stream: Any) -> None:
        with quietly():
            stream.remand_reader.end_stream()

    def take(self: Any) -> Any:
        try:
            return shown(self, base.__next__(self))
        except StopIteration:
            end(self)
            raise

    async def async_take(self: Any) -> Any:
        try:
            return shown(self, await base.__anext__(self))
        except StopAsyncIteration:
            end(self)
            raise

    def chunks(self: Any) -> Iterator[Any]:
        for chunk in base.__iter__(self):
            yield shown(self, chunk)
        end(self)

    async def async_chunks(self: Any) -> AsyncIterator[Any]:
        async for chunk in base.__aiter__(self):
            yield shown(self, chunk)
        end(self)

    if hasattr(base, "__anext__"):
        return type(base.__name__, (base,), {"__anext__": async_take, "__aiter__": async_chunks})
    return type(base.__name__, (base,), {"__next__": take, "__iter__": chunks})
