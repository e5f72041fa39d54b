"""Kind `openai`: any server that speaks OpenAI's chat completions.

It posts with aiohttp. OpenAI's SDK and its connection pool take more CPU for each call than a
worker has at 256 calls a second.
"""

import os
from urllib.parse import urlsplit

import aiohttp

from remand.schemas.config.judges import JudgeSettings
from remand.schemas.errors import ConfigError
from remand.workers.review.judges.faults import connection_fault, http_fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Meter
from remand.workers.review.judges.kinds.chat import Chat
from remand.workers.review.judges.kinds.transport import api_key, post_headers
from remand.workers.review.judges.result import JudgeResult

_OPENAI_URL = "https://api.openai.com/v1"
# Under the 5 s after which common model servers close an idle connection.
_KEEP_ALIVE_S = 4


class OpenAIJudge:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        key = api_key(settings) or os.environ.get("OPENAI_API_KEY", "").strip()
        if not key:
            raise ConfigError(f"judge {settings.label} needs an api_key or a base_url")
        base = urlsplit(settings.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL)
        self._url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        self._headers = post_headers(settings, key)
        self._chat = Chat(settings, self._post)
        # A session belongs to the event loop that it is made in, so the first call makes it.
        self._session: aiohttp.ClientSession | None = None

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        return await self._chat.rule(judge_input, meter)

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def _post(self, request: bytes) -> bytes:
        # JudgeClient limits concurrency and time, so the session limits neither.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_S),
            timeout=aiohttp.ClientTimeout(total=None),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._settings.proxy,
            trust_env=self._settings.base_url is None,
        )
        try:
            # A session's own headers would also go to the proxy, so each request brings them.
            async with self._session.post(
                self._url, data=request, headers=self._headers, allow_redirects=False
            ) as reply:
                body = await reply.read()
        except aiohttp.ClientError:
            raise connection_fault() from None
        if reply.status >= 300:
            raise http_fault(reply.status, {k.lower(): v for k, v in reply.headers.items()}, body)
        return body
