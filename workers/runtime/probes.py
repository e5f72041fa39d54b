"""A worker's HTTP port: /metrics, /healthz and /readyz."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler

from remand.schemas.errors import RemandError
from remand.workers.runtime.context import WorkerContext


@contextmanager
def serve_probes(context: WorkerContext, host: str, port: int) -> Iterator[int]:
    """Serve on a thread, and yield the port."""
    probes = {"/healthz": context.alive, "/readyz": context.ready}

    class Requests(MetricsHandler):
        registry = context.registry

        def handle(self) -> None:
            # A scraper that gives up waiting is no fault of ours.
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            if self.path not in probes:
                super().do_GET()
                return
            status = HTTPStatus.OK if probes[self.path]() else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"{status.phrase}\n".encode())

    try:
        server = ThreadingHTTPServer((host, port), Requests)
    except OSError as error:
        raise RemandError(
            f"can't serve metrics on {host}:{port}: {error.strerror}; "
            "--metrics-port 0 picks a free port"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="remand-probes", daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
