"""The gateway: every route, and the parts behind them."""

import os
import signal
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from prometheus_client import CollectorRegistry, ProcessCollector

from remand.schemas.config.root import Config
from remand.server.base import base_app, serve
from remand.server.console.router import console_router
from remand.server.events import Accepted, Intake, events_router
from remand.server.replies import describe
from remand.server.review import review_router
from remand.server.traces import traces_router
from remand.server.verdicts import Feed, verdicts_router
from remand.workers.heads import follow_heads
from remand.workers.review.policies.reload import ConfigWatch
from remand.workers.review.reviewer import Reviewer
from remand.workers.runtime.interpreter import tune_interpreter
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore


def run_gateway(config: Config, path: Path | None, listener: socket.socket) -> None:
    """Serve until told to stop. Given the config's `path`, the policy follows changes to it."""
    tune_interpreter()
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    feeds: set[Feed] = set()

    def end_streams() -> None:
        for feed in feeds:
            feed.stop.set()

    with ExitStack() as parts:
        reviewer = parts.enter_context(Reviewer(path or config, registry=registry))
        parts.enter_context(follow_heads(reviewer.policies, wait_s=0))
        intake = parts.enter_context(closing(Intake(config)))
        store = parts.enter_context(closing(AuditStore(config)))
        privacy, stopped = Privacy(config), threading.Event()
        parts.callback(stopped.set)
        # With no registry, since the reviewer's own watch reports a file that fails to load.
        ConfigWatch(config, path, None, privacy.adopt).watch(stopped)
        warm_up = _WarmUp(reviewer)

        app = base_app(config, registry, ready=warm_up.done.is_set, lifespan=warm_up.lifespan)
        describe(app, Accepted)
        app.include_router(events_router(config, intake))
        app.include_router(review_router(config, reviewer.areview, reviewer.ascreen))
        app.include_router(traces_router(config, intake))
        app.include_router(verdicts_router(config, store, feeds))
        app.include_router(console_router(config, store, privacy))
        app.add_api_route("/", lambda: RedirectResponse("/console"), include_in_schema=False)
        serve(app, listener, end_streams)
        if warm_up.error:
            raise warm_up.error


class _WarmUp:
    """Loads the models while the probes already answer, and stops the server if it can't."""

    def __init__(self, reviewer: Reviewer) -> None:
        self.done = threading.Event()
        self.error: Exception | None = None
        self._reviewer = reviewer

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=self._load, name="remand-warm-up", daemon=True).start()
        yield

    def _load(self) -> None:
        try:
            self._reviewer.warm_up()
        except Exception as error:
            self.error = error
            os.kill(os.getpid(), signal.SIGTERM)
        else:
            self.done.set()
