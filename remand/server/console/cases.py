"""The page of one verdict, and the label that is posted from it."""

import hmac
from functools import cache
from typing import Annotated, Any, Literal
from urllib.parse import quote, unquote

import msgspec
from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import Connection

from remand.operations.spans import quoted_issues
from remand.schemas.config.root import Config
from remand.schemas.verdict import Verdict
from remand.server.console.highlights import Highlights
from remand.server.console.labelling import HumanLabel, Labelling, Superseded
from remand.server.console.lists import Week, read_filters
from remand.server.console.rendering import FORM_COOKIE, link, render, verdict_link
from remand.streams.send import NotDelivered, Sender
from remand.workers.store import browsing
from remand.workers.store.browsing import Entry
from remand.workers.store.originals import Originals, is_fetchable
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from remand.workers.store.story import read_story

_NAME_COOKIE = "remand_reviewer"
_YEAR_S = 365 * 86400


def add_cases(router: APIRouter, config: Config, store: AuditStore, privacy: Privacy) -> None:
    sender = cache(lambda: Sender(config, config.server.publish_timeout_s))
    originals = Originals(config, privacy)
    labelling = Labelling(config, store, privacy, lambda outputs: sender().send(outputs))

    def onward(
        connection: Connection, request: Request, verdict: Verdict, week: int | None
    ) -> str | None:
        """The next case of the queue or sample that the person is working through, if any."""
        if week is not None:
            members = browsing.sample(connection, week, store.settings.weekly_sample)
            ids = [verdict_id for verdict_id, _ in members]
            place = ids.index(verdict.verdict_id) + 1 if verdict.verdict_id in ids else 0
            following = next((key for key, label in members[place:] if label is None), None)
            return verdict_link(following, week=week) if following else link("sample", week=week)
        if request.query_params.get("via") != "queue":
            return None
        filters = read_filters(request)
        chosen = msgspec.to_builtins(filters)
        older = msgspec.structs.replace(
            filters, before=Entry.of(verdict).at, before_id=verdict.verdict_id
        )
        for entry in browsing.queued(connection, older, 1):
            return verdict_link(entry.verdict.verdict_id, via="queue", **chosen)
        return link("queue", **chosen)

    def page(
        request: Request, verdict_id: str, week: int | None, status: int = 200, **values: Any
    ) -> Response:
        with store.transaction() as connection:
            cases = read_story(connection, verdict_id).cases
            case = next((case for case in cases if case.first.verdict_id == verdict_id), None)
            if case is None:
                raise HTTPException(404, "No verdict has this id. It may be past retention.")
            skip = onward(connection, request, case.first, week)
        # The machines' last word holds the grounds; a person's revision only rules on them.
        shown = next((v for v in reversed(case.revisions) if v.tier != "human"), case.latest)
        values = {"problem": None, "note": "", **values}
        values.setdefault("reviewer", unquote(request.cookies.get(_NAME_COOKIE, "")))
        return render(
            request,
            "verdict.html",
            status,
            case=case,
            chain=cases,
            shown=shown,
            highlights=Highlights(shown),
            quotes=quoted_issues(shown),
            skip=skip,
            fetch=_fetch_link(request, case.first),
            page="sample" if week is not None else "queue" if skip else "",
            **values,
        )

    @router.get("/console/verdicts/{verdict_id:path}")
    def verdict(request: Request, verdict_id: str, week: Week = None) -> Response:
        return page(request, verdict_id, week)

    @router.post("/console/fetch/{verdict_id:path}")
    def fetch(request: Request, verdict_id: str, token: Annotated[str, Form()] = "") -> Response:
        _check_form(request, token)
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
        week: Week = None,
    ) -> Response:
        _check_form(request, token)
        typed = {"reviewer": reviewer, "note": note}
        given = HumanLabel(
            verdict_id, revision, label, reviewer.strip() or None, note.strip() or None
        )
        try:
            first = labelling.record(given)
        except Superseded as error:
            return page(request, verdict_id, week, 409, problem=f"Not saved: {error}.", **typed)
        except NotDelivered as error:
            return page(request, verdict_id, week, 503, problem=f"Not saved. {error}", **typed)
        with store.transaction() as connection:
            target = onward(connection, request, first, week)
        response = RedirectResponse(target or verdict_link(verdict_id), 303)
        response.set_cookie(_NAME_COOKIE, quote(reviewer), _YEAR_S, path="/console", httponly=True)
        return response


def _check_form(request: Request, token: str) -> None:
    """Another site can make a browser send the cookie, but can't read it to fill in the form."""
    expected = request.cookies.get(FORM_COOKIE)
    if not expected or not hmac.compare_digest(expected.encode(), token.encode()):
        raise HTTPException(403, "The form has expired, or is not ours. Open the verdict again.")


def _fetch_link(request: Request, verdict: Verdict) -> str | None:
    """Where to ask for a missing text, unless that has just been tried."""
    if not is_fetchable(verdict) or "fetched" in request.query_params:
        return None
    address = link(f"fetch/{quote(verdict.verdict_id, safe='')}", fetched=1)
    return f"{address}&{request.url.query}".rstrip("&")
