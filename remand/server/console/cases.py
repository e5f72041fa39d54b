"""The pages of one verdict and of one conversation, and the label that is posted from the first."""

from functools import cache
from typing import Annotated, Any, Literal
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection

from remand.schemas.config.root import Config
from remand.schemas.times import DAY_S
from remand.schemas.verdict import Verdict
from remand.server.callers import caller_of
from remand.server.console.access import check_form, check_may_label, readable_agents
from remand.server.console.labelling import HumanLabel, Labelling, NoWinner, Superseded
from remand.server.console.lists import Week, next_link
from remand.server.console.rendering import link, render, verdict_link
from remand.server.console.turns import Turn, exchanges
from remand.streams.clients import KafkaUnreachable
from remand.streams.send import NotDelivered, Sender
from remand.workers.store.history import Case, read_conversation, read_history, timeline
from remand.workers.store.originals import Originals, is_fetchable
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from remand.workers.store.weekly_sample import read_sample

TURNS_PER_PAGE = 50

_NAME_COOKIE = "remand_reviewer"
_YEAR_S = 365 * DAY_S


def add_cases(router: APIRouter, config: Config, store: AuditStore, privacy: Privacy) -> None:
    sender = cache(lambda: Sender(config, config.server.publish_timeout_s))
    originals = Originals(config, privacy)
    labelling = Labelling(config, store, privacy, lambda outputs: sender().send(outputs))

    def read_case(request: Request, verdict_id: str) -> tuple[Case, list[Case]]:
        """The case, and all those in its correction chain."""
        with store.transaction() as connection:
            cases = read_history(connection, verdict_id, readable_agents(connection, request)).cases
        case = next((case for case in cases if case.first.verdict_id == verdict_id), None)
        if case is None:
            raise HTTPException(404, "No verdict has this id. It may be past retention.")
        return case, cases

    def next_in_sample(connection: Connection, request: Request, verdict_id: str, week: int) -> str:
        size, agents = store.settings.weekly_sample, readable_agents(connection, request)
        members = read_sample(connection, week, size, agents)
        ids = [key for key, _ in members]
        place = ids.index(verdict_id) + 1 if verdict_id in ids else 0
        following = next((key for key, label in members[place:] if label is None), None)
        return verdict_link(following, week=week) if following else link("sample", week=week)

    def onward(request: Request, verdict_id: str, week: int | None, skipping: bool) -> str | None:
        """The next case of the queue or sample that the person is working through, if any."""
        if week is not None:
            with store.transaction() as connection:
                return next_in_sample(connection, request, verdict_id, week)
        if request.query_params.get("via") == "queue":
            return next_link(request, verdict_id if skipping else None)
        return None

    def page(
        request: Request, verdict_id: str, week: int | None, status: int = 200, **values: Any
    ) -> Response:
        case, chain = read_case(request, verdict_id)
        skip = onward(request, verdict_id, week, skipping=True)
        values = {"problem": None, "note": "", **values}
        values.setdefault("reviewer", unquote(request.cookies.get(_NAME_COOKIE, "")))
        return render(
            request,
            "verdict.html",
            status,
            turn=Turn(case),
            steps=timeline(chain),
            skip=skip,
            fetch=_fetch_link(request, case.first),
            page="sample" if week is not None else "queue" if skip else "verdicts",
            **values,
        )

    @router.get("/console/verdicts/{verdict_id:path}")
    def verdict(request: Request, verdict_id: str, week: Week = None) -> Response:
        return page(request, verdict_id, week)

    @router.get("/console/conversation")
    def conversation(
        request: Request, id: str, start: Annotated[int, Query(ge=0, le=10**9)] = 0
    ) -> Response:
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
            history = read_conversation(connection, id, agents, start, TURNS_PER_PAGE)
        if not history.cases:
            raise HTTPException(404, "No conversation has this id. It may be past retention.")
        problem = None
        try:
            originals.attach(case.automatic for case in history.cases)
        except KafkaUnreachable as error:
            problem = f"The texts of turns that passed are kept in Kafka, and are missing: {error}"
        return render(
            request,
            "conversation.html",
            id=id,
            exchanges=exchanges(history.cases),
            start=start,
            page_size=TURNS_PER_PAGE,
            more=history.cut,
            problem=problem,
        )

    @router.post("/console/fetch/{verdict_id:path}")
    def fetch(request: Request, verdict_id: str, token: Annotated[str, Form()] = "") -> Response:
        check_form(request, token)
        check_may_label(request, read_case(request, verdict_id)[0].first.agent)
        originals.restore(store, [verdict_id])
        return RedirectResponse(f"{verdict_link(verdict_id)}?{request.url.query}", 303)

    @router.post("/console/verdicts/{verdict_id:path}")
    def rule(
        request: Request,
        verdict_id: str,
        label: Annotated[Literal["PASS", "FAIL"], Form()],
        revision: Annotated[int, Form()],
        token: Annotated[str, Form()] = "",
        reviewer: Annotated[str, Form(max_length=100)] = "",
        note: Annotated[str, Form(max_length=4000)] = "",
        winner: Annotated[int | None, Form()] = None,
        week: Week = None,
    ) -> Response:
        check_form(request, token)
        check_may_label(request, read_case(request, verdict_id)[0].first.agent)
        typed = {"reviewer": reviewer, "note": note}
        name = caller_of(request).name or reviewer.strip() or None
        try:
            labelling.record(
                HumanLabel(verdict_id, revision, label, name, note.strip() or None, winner)
            )
        except (Superseded, NoWinner) as error:
            status = 409 if isinstance(error, Superseded) else 422
            return page(request, verdict_id, week, status, problem=f"Not saved: {error}.", **typed)
        except NotDelivered as error:
            return page(request, verdict_id, week, 503, problem=f"Not saved. {error}", **typed)
        target = onward(request, verdict_id, week, skipping=False)
        response = RedirectResponse(target or verdict_link(verdict_id), 303)
        response.set_cookie(_NAME_COOKIE, quote(reviewer), _YEAR_S, path="/console", httponly=True)
        return response


def _fetch_link(request: Request, verdict: Verdict) -> str | None:
    """Where to ask for a missing text, unless that has just been tried."""
    if not is_fetchable(verdict) or "fetched" in request.query_params:
        return None
    address = link(f"fetch/{quote(verdict.verdict_id, safe='')}", fetched=1)
    return f"{address}&{request.url.query}".rstrip("&")
