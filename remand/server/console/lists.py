"""The pages that list verdicts."""

import time
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection

from remand.schemas.times import DAY_S, week_of, week_start
from remand.server.console.access import readable_agents
from remand.server.console.rendering import link, render, verdict_link
from remand.workers.audit.estimates.cells import Traffic, count, read_cells
from remand.workers.store import browsing, queue, tables
from remand.workers.store.browsing import PAGE_SIZE, Entry, Filters, choices
from remand.workers.store.causes import Cause
from remand.workers.store.history import read_history
from remand.workers.store.rows import letter_id
from remand.workers.store.store import AuditStore
from remand.workers.store.weekly_sample import read_sample, sample_entries, sample_makeup

Week = Annotated[int | None, Query(ge=0, le=100_000)]

# Skipped cases are remembered in the address, by the starts of their ids.
_SKIPPED_CHARACTERS = 12
_MAX_SKIPPED = 100
_MAX_OFFERED = 500


def read_filters(request: Request) -> Filters:
    given = {name: value for name, value in request.query_params.items() if value}
    try:
        return msgspec.convert(given, Filters, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(400, f"This address has a filter that can't be read: {error}") from None


def agent_choices(connection: Connection, readable: list[str] | None) -> list[str]:
    return choices(connection, tables.trends.c.agent) if readable is None else readable


def next_link(request: Request, skipping: str | None = None) -> str:
    """The address that leads to the next case of the queue that the person is working through."""
    skipped = [*_skipped(request), *([skipping[:_SKIPPED_CHARACTERS]] if skipping else [])]
    return link("next", skipped=",".join(skipped[-_MAX_SKIPPED:]), **_chosen(request))


def add_lists(router: APIRouter, store: AuditStore) -> None:
    def listing(
        connection: Connection, request: Request, template: str, entries: list[Entry], **values: Any
    ) -> Response:
        return render(
            request,
            template,
            entries=entries[:PAGE_SIZE],
            more=len(entries) > PAGE_SIZE,
            filters=read_filters(request),
            chosen=_chosen(request),
            agents=agent_choices(connection, readable_agents(connection, request))[:_MAX_OFFERED],
            **values,
        )

    @router.get("/console/verdicts")
    def recent(request: Request) -> Response:
        filters, v, c = read_filters(request), tables.verdicts.c, tables.cases.c
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
            return listing(
                connection,
                request,
                "list.html",
                browsing.recent(connection, filters, PAGE_SIZE + 1, agents),
                cause=Cause(filters.kind, filters.name),
                policies=choices(connection, v.policy_name)[:_MAX_OFFERED],
                reasons=choices(connection, v.reason)[:_MAX_OFFERED],
                rules=choices(connection, c.name, c.kind == "rule")[:_MAX_OFFERED],
            )

    @router.get("/console/queue")
    def waiting(request: Request) -> Response:
        with store.transaction() as connection:
            entries, total = _queue(connection, request, PAGE_SIZE + 1)
            return listing(connection, request, "queue.html", entries, waiting=total)

    @router.get("/console/next")
    def following(request: Request) -> Response:
        chosen, skipped = _chosen(request), _skipped(request)
        with store.transaction() as connection:
            entries, _ = _queue(connection, request, 1)
        if not entries:
            return RedirectResponse(link("queue", **chosen), 303)
        kept = {"via": "queue", "skipped": ",".join(skipped), **chosen}
        return RedirectResponse(verdict_link(entries[0].verdict.verdict_id, **kept), 303)

    @router.get("/console/sample")
    def sample(request: Request, week: Week = None, start: int = 0) -> Response:
        this_week, size = week_of(time.time()), store.settings.weekly_sample
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
            if week is None:
                # A finished week's sample no longer changes, so it is the one to work on.
                last = read_sample(connection, this_week - 1, size, agents)
                week = this_week - 1 if last else this_week
            members = read_sample(connection, week, size, agents)
            start = max(start, 0)
            entries = sample_entries(connection, members[start : start + PAGE_SIZE])
            failed, highest_draw = sample_makeup(connection, members)
            cells = read_cells(connection, week_start(week), week_start(week + 1))
        cells = Traffic(cells, []).only("agent", agents).cells
        # A pass is drawn only if it was spot-checked. Past that chance, the sample lacks passes.
        missing = [c for c in cells if c.spot_check == "not_sampled"]
        is_full = len(members) == size or agents is not None
        lacks_passes = any(c.probability < highest_draw or not is_full for c in missing)
        return render(
            request,
            "sample.html",
            entries=entries,
            week=week,
            running=week >= this_week,
            days=(week_start(week), week_start(week + 1) - DAY_S),
            size=len(members),
            open_ids=[verdict_id for verdict_id, label in members if label is None],
            start=start,
            page_size=PAGE_SIZE,
            lacks_passes=lacks_passes,
            failed_here=failed / (len(members) or 1),
            failed_in_traffic=count(cells, "FAIL") / (count(cells) or 1),
        )

    @router.get("/console/find")
    def find(request: Request, id: str = "") -> Response:
        id = id.strip()
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
            history = read_history(connection, id, agents)
            is_agent = id in agent_choices(connection, agents)
        named = [case.first for case in history.cases if not case.related]
        if named and all(verdict.conversation_id == id for verdict in named):
            return RedirectResponse(link("conversation", id=id), 303)
        if len(named) == 1 and not history.dead_letters:
            return RedirectResponse(verdict_link(named[0].verdict_id), 303)
        found = bool(named or history.dead_letters)
        if is_agent and not found:
            return RedirectResponse(link("agent", name=id), 303)
        return render(
            request,
            "found.html",
            200 if found else 404,
            id=id,
            entries=[Entry.of(case.revisions) for case in history.cases],
            is_conversation=any(verdict.conversation_id == id for verdict in named),
            letters={letter_id(letter): letter for letter in history.dead_letters},
            cut=history.cut,
        )


def _queue(connection: Connection, request: Request, size: int) -> tuple[list[Entry], int]:
    """The first cases that the person has not skipped, and how many are waiting."""
    filters, skipped = read_filters(request), _skipped(request)
    agents = readable_agents(connection, request)
    groups = [
        group
        for group in queue.read_groups(connection, agents)
        if filters.agent in ("", group.agent) and filters.queue in ("", group.queue)
    ]
    if request.query_params.get("order") == "newest":
        newest = browsing.queued(connection, filters, size + len(skipped), agents)
        entries = [e for e in newest if not e.verdict.verdict_id.startswith(tuple(skipped))]
    else:
        entries = queue.ranked(connection, groups, size, skipped)
        if len(entries) < size and not skipped:
            # The counts outlive verdicts that were erased.
            return entries, len(entries)
    return entries, sum(group.waiting for group in groups)


def _chosen(request: Request) -> dict[str, Any]:
    """The filters and the order, for a link that keeps them."""
    filters = msgspec.structs.replace(read_filters(request), before=None, before_id="")
    order = {"order": "newest"} if request.query_params.get("order") == "newest" else {}
    return dict(msgspec.to_builtins(filters)) | order


def _skipped(request: Request) -> list[str]:
    return list(filter(None, request.query_params.get("skipped", "").split(",")))[-_MAX_SKIPPED:]
