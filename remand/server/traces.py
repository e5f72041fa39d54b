"""`POST /v1/traces`: OTLP over HTTP, so that an exporter needs no Collector."""

import asyncio
import zlib

from fastapi import APIRouter, HTTPException, Request, Response

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, RemandError, require_extra
from remand.server.events import Intake
from remand.server.replies import problem
from remand.streams.handler import Output

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
# Reads the header of either gzip or zlib, which OTLP calls deflate.
_ANY_HEADER = 32 + zlib.MAX_WBITS


def traces_router(config: Config, intake: Intake) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/traces", response_class=Response)
    async def export_traces(request: Request) -> Response:
        """Take OTLP spans, as protobuf or JSON. The reply comes once the broker has them."""
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type not in (_JSON, _PROTOBUF):
            raise HTTPException(415, f"send {_PROTOBUF} or {_JSON}")
        encoding = request.headers.get("content-encoding", "identity").lower()
        try:
            outputs = await asyncio.to_thread(_split, await request.body(), encoding, config)
        except BadRecord as error:
            # OTLP asks for this status, where the other routes give 422.
            return problem(400, error.cause, str(error))
        if outputs:
            await intake.send(outputs)
        # OTLP's reply to a full success is an empty message.
        return Response(b"{}" if media_type == _JSON else b"", media_type=media_type)

    return router


def _split(body: bytes, encoding: str, config: Config) -> list[Output]:
    try:
        require_extra("otlp", "opentelemetry.proto")
    except RemandError as error:
        raise HTTPException(501, str(error)) from None
    from remand.workers.ingest.otlp import read_spans
    from remand.workers.ingest.parts import split_by_trace

    if encoding in ("gzip", "deflate"):
        body = _inflate(body, config.limits.event_bytes)
    elif encoding != "identity":
        raise HTTPException(415, "the body must be plain, or compressed with gzip or deflate")
    is_empty = b"".join(body[:64].split()) in (b"", b"{}", b'{"resourceSpans":[]}')
    return [] if is_empty else split_by_trace(config.topics.spans, read_spans(body))


def _inflate(body: bytes, max_bytes: int) -> bytes:
    inflater = zlib.decompressobj(_ANY_HEADER)
    try:
        plain = inflater.decompress(body, max_bytes + 1)
    except zlib.error:
        plain = b""
    if len(plain) > max_bytes:
        raise HTTPException(413, f"the body is over limits.event_bytes ({max_bytes:,})")
    if not inflater.eof or inflater.unused_data:
        raise BadRecord("invalid_otlp", "the body is not one whole gzip or deflate stream")
    return plain
