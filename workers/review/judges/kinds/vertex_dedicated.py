"""A dedicated Vertex AI endpoint, which has a host of its own and takes rawPredict over HTTPS."""

import asyncio
import re
from typing import Any

import google.auth
import httpx2
from google.auth.transport.requests import Request

from remand.schemas.config.judges import JudgeSettings
from remand.workers.review.judges import faults
from remand.workers.review.judges.kinds.transport import client_options, post_headers

# Only Google has hosts under this name, so only these are sent its default credentials.
_HOST = re.compile(r"[a-z0-9.-]+\.prediction\.vertexai\.goog")
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def dedicated_url(host: str | None) -> str | None:
    return f"https://{host}" if host and _HOST.fullmatch(host) else None


class DedicatedEndpoint:
    def __init__(self, settings: JudgeSettings, url: str, endpoint_path: str) -> None:
        self._settings = settings
        self._url = f"{url}/v1/{endpoint_path}:rawPredict"
        self._http = httpx2.AsyncClient(**client_options(settings))
        self._credentials: Any = None
        self._signing_in = asyncio.Lock()

    async def post(self, request: bytes) -> bytes:
        headers = post_headers(self._settings, self._settings.key or await self._token())
        try:
            reply = await self._http.post(self._url, content=request, headers=headers)
        except httpx2.RequestError:
            raise faults.connection_fault() from None
        if not reply.is_success:
            raise faults.http_fault(reply.status_code, reply.headers, reply.content)
        return reply.content

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _token(self) -> str:
        async with self._signing_in:
            # Both steps block, for seconds where there are no credentials.
            if self._credentials is None:
                self._credentials, _ = await asyncio.to_thread(google.auth.default, _SCOPES)
            if not self._credentials.valid:
                await asyncio.to_thread(self._credentials.refresh, Request())
        return str(self._credentials.token)
