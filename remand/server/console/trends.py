"""The overview, and the page of one agent."""

import re
import time

from fastapi import APIRouter, HTTPException, Request, Response
from sqlalchemy import Connection

from remand.schemas.times import DAY_S, HOUR_S, parse_time
from remand.server.callers import caller_of
from remand.server.console.access import readable_agents
from remand.server.console.rendering import render
from remand.workers.audit.trends.overview import read_overview, read_trend
from remand.workers.audit.trends.period import BadPeriod, Period
from remand.workers.audit.trends.series import usual_period
from remand.workers.store.backfill import incomplete_before
from remand.workers.store.letters import count_waiting
from remand.workers.store.store import AuditStore

_UNITS_S = {"h": HOUR_S, "d": DAY_S}


def add_trends(router: APIRouter, store: AuditStore) -> None:
    @router.get("/console")
    def overview(request: Request) -> Response:
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
            period = _period(connection, request, agents)
            return render(
                request,
                "overview.html",
                period=period,
                overview=read_overview(connection, period, agents),
                dead_letters=count_waiting(connection, agents).total(),
                unread_before=incomplete_before(connection),
            )

    @router.get("/console/agent")
    def agent(request: Request, name: str) -> Response:
        if not caller_of(request).may_read(name):
            raise HTTPException(404, "No agent that you may see has this name.")
        with store.transaction() as connection:
            period = _period(connection, request, [name])
            return render(
                request,
                "agent.html",
                period=period,
                trend=read_trend(connection, period, name),
                unread_before=incomplete_before(connection),
            )


def _period(connection: Connection, request: Request, agents: list[str] | None) -> Period:
    """From `last`, such as 6h or 30d, or from the times `since` and `until`."""
    last, since, until = (request.query_params.get(name) for name in ("last", "since", "until"))
    try:
        until_s = parse_time(until) if until else time.time()
        if since:
            return Period.between(parse_time(since), until_s)
        if not last:
            return usual_period(connection, until_s, agents)
        if not (age := re.fullmatch(r"([0-9]{1,6})([hd])", last)):
            raise BadPeriod("`last` is a number of hours or days, such as 6h or 30d")
        return Period.last(int(age[1]) * _UNITS_S[age[2]], until_s)
    except (BadPeriod, ValueError) as error:
        raise HTTPException(400, f"This time range can't be read: {error}.") from None
