"""The console's routes, all under /console."""

import time
from collections.abc import Awaitable, Callable
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute

from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.schemas.times import DAY_S
from remand.server.callers import caller_of
from remand.server.console.access import readable_agents
from remand.server.console.cases import add_cases
from remand.server.console.learning import add_learning
from remand.server.console.letters import add_letters
from remand.server.console.lists import add_lists, agent_choices
from remand.server.console.rendering import HEADERS, asset, link, render
from remand.server.console.trends import add_trends
from remand.server.replies import faults_of
from remand.workers.audit.estimates.arms import compare_arms
from remand.workers.audit.estimates.report import build_report
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore

_ASSETS = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}
_NO_GROUP = (
    "You are signed in, but none of your groups may use the console. "
    "Ask its operator to add one under server.sign_in.groups."
)


class _PageRoute(APIRoute):
    """Shows a refusal as a page, where the gateway's routes would answer in JSON."""

    def get_route_handler(self) -> Callable[[Request], Awaitable[Response]]:  # type: ignore[override]
        handle = super().get_route_handler()

        async def handle_as_page(request: Request) -> Response:
            try:
                if not caller_of(request).reads and self.name != "static":
                    raise HTTPException(403, _NO_GROUP)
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
    # Someone is waiting for the page, and should soon learn that the broker is down.
    patience_s = min(config.server.publish_timeout_s, config.stream.connect_timeout_s)
    stream = msgspec.structs.replace(config.stream, connect_timeout_s=patience_s)
    config = msgspec.structs.replace(config, stream=stream)
    router = APIRouter(include_in_schema=False, route_class=_PageRoute)
    add_trends(router, store)
    add_lists(router, store)
    add_cases(router, config, store, privacy)
    add_letters(router, config, store)
    add_learning(router, config)

    @router.get("/console/misses")
    def misses(request: Request) -> Response:
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
        report = build_report(store, time.time(), agents)
        return render(request, "misses.html", report=report, settings=store.settings)

    @router.get("/console/policies")
    def policies(request: Request, agent: str = "") -> Response:
        with store.transaction() as connection:
            readable = readable_agents(connection, request)
            agents = agent_choices(connection, readable)
            chosen = [name for name in agents if name == agent] if agent else readable
            since_s = time.time() - store.settings.label_days * DAY_S
            comparisons = compare_arms(connection, since_s, chosen)
        return render(request, "policies.html", comparisons=comparisons, agent=agent, agents=agents)

    @router.get("/console/static/{name}")
    def static(name: str) -> Response:
        if name not in _ASSETS:
            raise HTTPException(404, "There is no such file.")
        headers = HEADERS | {"cache-control": "private, max-age=3600"}
        return Response(asset(name), media_type=_ASSETS[name], headers=headers)

    @router.get("/console/{path:path}")
    def unknown(path: str) -> Response:
        if not path or path.endswith("/"):
            return RedirectResponse(link(quote(path.rstrip("/"))))
        raise HTTPException(404, "The console has no page at this address.")

    return router
