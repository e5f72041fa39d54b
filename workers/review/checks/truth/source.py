"""The operator's truth source: an HTTP endpoint or a Python function that knows the facts."""

import asyncio
import inspect
import pkgutil
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from tenacity import AsyncRetrying, retry_if_exception, stop_before_delay, wait_exponential

from remand.schemas.config.local_checks import TruthSourceSettings
from remand.schemas.errors import ConfigError
from remand.workers.review.models.proxies import HTTPS_ONLY

if TYPE_CHECKING:
    import httpx2

_AT_ONCE = 16
_MAX_WAIT_S = 15.0


class TruthAnswer(msgspec.Struct):
    finding: Literal["supports", "refutes", "unknown"]
    explanation: str = ""


class TruthFault(Exception):
    """The truth source gave no usable answer. The message never quotes reviewed text."""


def load_function(name: str) -> Callable[..., Any]:
    try:
        function: object = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"truth_source.function: can't import {name}: {error}") from error
    if not callable(function):
        raise ConfigError(f"truth_source.function: {name} is not a function")
    return function


class TruthSources:
    """Asks whichever truth source a policy names. Use one event loop throughout."""

    def __init__(self) -> None:
        self._client: httpx2.AsyncClient | None = None
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def ask(
        self, settings: TruthSourceSettings, question: dict[str, str], hold_until: float = 0.0
    ) -> TruthAnswer:
        """Raises TruthFault, though not before trying again up to the time `hold_until`."""
        attempts = AsyncRetrying(
            retry=retry_if_exception(_is_outage),
            wait=wait_exponential(multiplier=0.5, max=_MAX_WAIT_S),
            stop=stop_before_delay(hold_until - time.time()),
            reraise=True,
        )
        try:
            return await attempts(self._ask_once, settings, question)
        except msgspec.ValidationError:
            raise TruthFault("its reply has no valid `finding`") from None
        except Exception as error:  # the operator's function may raise anything
            raise TruthFault(type(error).__name__) from None

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _ask_once(
        self, settings: TruthSourceSettings, question: dict[str, str]
    ) -> TruthAnswer:
        async with self._slots, asyncio.timeout(settings.timeout_s):
            return msgspec.convert(await self._call(settings, question), TruthAnswer)

    async def _call(self, settings: TruthSourceSettings, question: dict[str, str]) -> object:
        if settings.url is None:
            function = load_function(settings.function or "")
            if inspect.iscoroutinefunction(function):
                return await function(**question)
            return await asyncio.to_thread(function, **question)
        import httpx2

        self._client = self._client or httpx2.AsyncClient(timeout=None, mounts=HTTPS_ONLY)
        headers = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        reply = await self._client.post(settings.url, json=question, headers=headers)
        return reply.raise_for_status().json()


def _is_outage(error: BaseException) -> bool:
    """Whether waiting could help, which it can't with a bug or a refused key."""
    import httpx2

    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, OSError | httpx2.TransportError)
