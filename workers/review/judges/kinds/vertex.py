"""Kind `vertex`: a chat model that the operator deployed on a Vertex AI endpoint.

On the shared host it uses rawPredict over gRPC, the one route of Google's client that hands the
model server our bytes unchanged.
"""

import asyncio
from urllib.parse import urlsplit

import google.auth.credentials
import grpc
from google.api.httpbody_pb2 import HttpBody
from google.api_core.exceptions import GoogleAPICallError
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud.aiplatform_v1.services.prediction_service import (
    PredictionServiceAsyncClient,
    transports,
)
from google.oauth2.credentials import Credentials

from remand.schemas.config.judges import JudgeSettings
from remand.workers.review.judges import faults
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Meter
from remand.workers.review.judges.kinds import vertex_dedicated
from remand.workers.review.judges.kinds.chat import Chat
from remand.workers.review.judges.result import JudgeResult

_Transport = transports.PredictionServiceGrpcAsyncIOTransport
# gRPC's own back-off grows to two minutes, which would outlast the breaker's.
_RECONNECT = ("grpc.max_reconnect_backoff_ms", 2000)


class VertexJudge:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._endpoint = PredictionServiceAsyncClient.endpoint_path(
            str(settings.project), str(settings.location), str(settings.endpoint)
        )
        self._metadata = [(name.lower(), value) for name, value in settings.headers.items()]
        if settings.base_url and settings.key:
            self._metadata.append(("authorization", f"Bearer {settings.key}"))
        # A channel belongs to the event loop that it is made in, so the first call makes it.
        self._client: PredictionServiceAsyncClient | None = None
        self._connecting = asyncio.Lock()
        self._chat = Chat(settings, self._post)
        url = vertex_dedicated.dedicated_url(urlsplit(settings.base_url or "").hostname)
        self._dedicated = url and vertex_dedicated.DedicatedEndpoint(settings, url, self._endpoint)

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        return await self._chat.rule(judge_input, meter)

    async def aclose(self) -> None:
        if self._client:
            await self._client.transport.close()  # type: ignore[no-untyped-call]
        if self._dedicated:
            await self._dedicated.aclose()

    async def _post(self, request: bytes) -> bytes:
        try:
            return await (self._dedicated.post if self._dedicated else self._post_shared)(request)
        except TransportError:
            raise faults.connection_fault() from None
        except GoogleAuthError:
            raise Fault(faults.REJECTED, "no Google credentials", billed=False) from None

    async def _post_shared(self, request: bytes) -> bytes:
        client = await self._connect()
        try:
            response = await client.raw_predict(
                endpoint=self._endpoint,
                http_body=HttpBody(content_type="application/json", data=request),
                retry=None,
                metadata=self._metadata,
            )
        except GoogleAPICallError as error:
            if "dedicated endpoint" in str(error.message).lower():
                message = (
                    "the endpoint is a dedicated one: set base_url to https:// and its DNS name"
                )
                raise Fault(faults.REJECTED, message, billed=False) from None
            raise faults.http_fault(int(error.code or 500), {}, error.message) from None
        return bytes(response.data)

    async def _connect(self) -> PredictionServiceAsyncClient:
        async with self._connecting:
            if self._client is None:
                transport = _Transport(channel=await self._channel())
                self._client = PredictionServiceAsyncClient(transport=transport)
            return self._client

    async def _channel(self) -> grpc.aio.Channel:
        settings = self._settings
        if settings.base_url:
            url = urlsplit(settings.base_url)
            options = [_RECONNECT, ("grpc.enable_http_proxy", 0)]
            if url.scheme == "http":
                target = url.netloc if url.port else f"{url.netloc}:80"
                return grpc.aio.insecure_channel(target, options)
            return grpc.aio.secure_channel(url.netloc, grpc.ssl_channel_credentials(), options)
        credentials: google.auth.credentials.Credentials
        if settings.key:
            credentials = Credentials(settings.key)  # type: ignore[no-untyped-call]
        else:
            # The search for default credentials blocks, for seconds where there are none.
            credentials, _ = await asyncio.to_thread(
                lambda: google.auth.default(_Transport.AUTH_SCOPES)
            )
        host = f"{settings.location}-aiplatform.googleapis.com"
        return _Transport.create_channel(host, credentials=credentials, options=[_RECONNECT])
