"""The pages that list verdicts."""

import time
from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from remand.server.console.rendering import render, verdict_link
from remand.workers.store import browsing
from remand.workers.store.browsing import PAGE_SIZE, Entry, Filters
from remand.workers.store.rows import DAY_S, QUEUES, week_of, week_start
from remand.workers.store.store import AuditStore
from remand.workers.store.story import read_story

Week = Annotated[int | None, Query(ge=0, le=100_000)]

_MAX_COUNTED = 1000


def read_filters(request: Request) -> Filters:
    try:
        return msgspec.convert(dict(request.query_params), Filters, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(400, f"This address has a filter that can't be read: {error}") from None


def add_lists(router: APIRouter, store: AuditStore) -> None:
    def listing(request: Request, page: str) -> Response:
        filters = read_filters(request)
        read = browsing.queued if page == "queue" else browsing.recent
        with store.transaction() as connection:
            entries = read(connection, filters, PAGE_SIZE + 1)
            waiting = browsing.count_queued(connection, _MAX_COUNTED + 1) if page else 0
            agents = browsing.choices(connection, "agent")
            policies = browsing.choices(connection, "policy_name")
        chosen = msgspec.to_builtins(msgspec.structs.replace(filters, before=None, before_id=""))
        return render(
            request,
            "list.html",
            page=page,
            entries=entries[:PAGE_SIZE],
            more=len(entries) > PAGE_SIZE,
            filters=filters,
            chosen=chosen,
            agents=agents,
            policies=policies,
            queues=QUEUES,
            waiting=f"Over {_MAX_COUNTED:,}" if waiting > _MAX_COUNTED else waiting,
        )

    @router.get("/console")
    def recent(request: Request) -> Response:
        return listing(request, "")

    @router.get("/console/queue")
    def queue(request: Request) -> Response:
        return listing(request, "queue")

    @router.get("/console/sample")
    def sample(request: Request, week: Week = None, start: int = 0) -> Response:
        this_week, size = week_of(time.time()), store.settings.weekly_sample
        with store.transaction() as connection:
            if week is None:
                # A finished week's sample no longer changes, so it is the one to work on.
                week = this_week - 1 if browsing.sample(connection, this_week - 1, 1) else this_week
            members = browsing.sample(connection, week, size)
            start = max(start, 0)
            entries = browsing.sample_entries(connection, members[start : start + PAGE_SIZE])
        open_ids = [verdict_id for verdict_id, label in members if label is None]
        return render(
            request,
            "sample.html",
            entries=entries,
            week=week,
            running=week >= this_week,
            days=(week_start(week), week_start(week + 1) - DAY_S),
            size=len(members),
            open_ids=open_ids,
            start=start,
            page_size=PAGE_SIZE,
        )

    @router.get("/console/find")
    def find(request: Request, id: str = "") -> Response:
        with store.transaction() as connection:
            story = read_story(connection, id.strip())
        named = [case for case in story.cases if not case.related]
        if len(named) == 1 and not story.dead_letters:
            return RedirectResponse(verdict_link(named[0].first.verdict_id), 303)
        entries = [Entry.of(case.latest) for case in story.cases]
        status = 200 if entries or story.dead_letters else 404
        return render(request, "found.html", status, id=id, entries=entries, story=story)
