"""What every Remand server has: guards, probes, metrics, error replies and a listener."""

import socket
import sys
from collections.abc import Callable
from http import HTTPStatus
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Lifespan

from remand.schemas.config.root import Config
from remand.schemas.errors import BadRecord, ConfigError, RemandError
from remand.schemas.verdict import Verdict
from remand.server.admission import Admission
from remand.server.guard import Guard, is_loopback
from remand.server.metrics import RequestMetrics
from remand.server.replies import Problem, describe, faults_of, problem, reply
from remand.server.review import JudgeReply, JudgeRequest

_SHUTDOWN_S = 10


def base_app(
    config: Config,
    registry: CollectorRegistry,
    *,
    ready: Callable[[], bool] = lambda: True,
    lifespan: Lifespan[FastAPI] | None = None,
) -> FastAPI:
    """An app to which the caller adds routers."""
    app = FastAPI(
        title="Remand",
        version=version("remand"),
        lifespan=lifespan,
        # The bundled viewers load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        # FastAPI would otherwise export to whatever OTEL_* variables name.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Admission, config=config)
    app.add_middleware(Guard, settings=config.server)
    app.add_middleware(RequestMetrics, registry=registry)
    describe(app, Verdict, JudgeRequest, JudgeReply, Problem)
    _explain_errors(app)

    @app.get("/healthz")
    async def healthz() -> Response:
        """200 while the server answers."""
        return reply({"status": "ok"})

    @app.get("/readyz")
    async def readyz() -> Response:
        """200 when the server can review, else 503."""
        return reply({"status": "ok"}) if ready() else problem(503, "not_ready", "can't review now")

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return app


def listen(config: Config, host: str, port: int) -> socket.socket:
    """The server's socket. Call this before loading models, so that a mistake shows at once."""
    if not config.server.tokens and not is_loopback(host):
        raise ConfigError(
            f"{host} is not a loopback address, so it needs a token: set server.token in the "
            "config, as in `server: {token: '${REMAND_TOKEN}'}`"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise RemandError(f"can't listen on {host} port {port}: {error}") from error


def serve(
    app: FastAPI, listener: socket.socket, stopping: Callable[[], None] = lambda: None
) -> None:
    """Serve until SIGTERM or SIGINT. `stopping` should end the replies that never end."""

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            host, port = listener.getsockname()[:2]
            host = f"[{host}]" if ":" in host else host
            print(f"Serving on http://{host}:{port}", file=sys.stderr, flush=True)

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            stopping()
            await super().shutdown(sockets)

        def handle_exit(self, sig: int, frame: object) -> None:
            # uvicorn's own handler raises the signal again, which would skip the caller's clean-up.
            self.force_exit = self.should_exit
            self.should_exit = True

    # Without this, a reply's head and body wait 40 ms for each other on a kept connection.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # No access log: a console search puts reviewed text in the query string.
    settings = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    Server(settings).run([listener])


def _explain_errors(app: FastAPI) -> None:
    @app.exception_handler(BadRecord)
    async def bad_record(_: Request, error: BadRecord) -> Response:
        return problem(422, error.cause, str(error))

    @app.exception_handler(RemandError)
    async def unavailable(_: Request, error: RemandError) -> Response:
        return problem(503, "unavailable", str(error))

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_: Request, error: RequestValidationError) -> Response:
        return problem(422, "invalid_parameter", faults_of(error))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        cause = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name
        response = problem(error.status_code, cause.lower(), error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def hung_up(_: Request, error: ClientDisconnect) -> Response:
        return problem(499, "caller_left", "the connection closed before the reply")
