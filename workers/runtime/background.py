"""An asyncio loop on a thread, for slow work that synchronous code hands off."""

import asyncio
import queue
import threading
from collections.abc import Coroutine, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Background:
    """Cancelling a future from `submit` cancels its coroutine."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="remand-background", daemon=True)
        self._thread.start()

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def close(self) -> None:
        """Cancel what still runs, and wait for the thread."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def _run(self) -> None:
        # Leaving the runner cancels the remaining tasks and closes the loop.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()


def in_order(futures: Iterable[Future[T]], ahead: int) -> Iterator[T]:
    """Each future's result, with at most about `ahead` started and not yet yielded.

    A thread draws the futures, so that a result isn't held back while the input is silent.
    """
    started: queue.Queue[Future[T] | BaseException | None] = queue.Queue(ahead)
    abandoned = threading.Event()

    def draw() -> None:
        try:
            for future in futures:
                started.put(future)
                if abandoned.is_set():
                    return
            started.put(None)
        except BaseException as error:
            started.put(error)

    threading.Thread(target=draw, name="remand-input", daemon=True).start()
    try:
        while (item := started.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item.result()
    finally:
        abandoned.set()
        while not started.empty():
            if isinstance(item := started.get(), Future):
                item.cancel()
