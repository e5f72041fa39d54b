"""The console's routes, all under /console."""

import time
from collections.abc import Awaitable, Callable
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.server.console.cases import add_cases
from remand.server.console.lists import add_lists
from remand.server.console.rendering import HEADERS, render
from remand.server.replies import faults_of
from remand.workers.audit.estimates.arms import compare_arms
from remand.workers.audit.estimates.report import build_report
from remand.workers.store.browsing import choices
from remand.workers.store.privacy import Privacy
from remand.workers.store.rows import DAY_S
from remand.workers.store.store import AuditStore

_ASSETS = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


class _PageRoute(APIRoute):
    """Shows a refusal as a page, where the gateway's routes would answer in JSON."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle = super().get_route_handler()

        async def handle_as_page(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as error:
                status, problem = error.status_code, error.detail
            except RequestValidationError as error:
                status, problem = 400, faults_of(error)
            except RemandError as error:
                status, problem = 503, str(error)
            return render(request, "problem.html", status, problem=problem)

        return handle_as_page


def console_router(config: Config, store: AuditStore, privacy: Privacy) -> APIRouter:
    """Nothing is connected to until a page is asked for."""
    router = APIRouter(include_in_schema=False, route_class=_PageRoute)
    add_lists(router, store)
    add_cases(router, config, store, privacy)

    @router.get("/console/misses")
    def misses(request: Request) -> Response:
        report = build_report(store, time.time())
        return render(request, "misses.html", report=report, settings=store.settings)

    @router.get("/console/policies")
    def policies(request: Request, agent: str = "") -> Response:
        with store.transaction() as connection:
            since_s = time.time() - store.settings.label_days * DAY_S
            comparisons = compare_arms(connection, since_s, agent)
            agents = choices(connection, "agent")
        return render(request, "policies.html", comparisons=comparisons, agent=agent, agents=agents)

    @router.get("/console/static/{name}")
    def asset(name: str) -> Response:
        if name not in _ASSETS:
            raise HTTPException(404, "There is no such file.")
        content = (files("remand.server.console") / "static" / name).read_bytes()
        headers = HEADERS | {"cache-control": "private, max-age=3600"}
        return Response(content, media_type=_ASSETS[name], headers=headers)

    return router
