"""The pages of the dead letters, and their retry."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from remand.operations.redrive import LEFT, Choice, redrive
from remand.schemas.config.root import Config
from remand.server.console.access import check_form, check_may_label, readable_agents
from remand.server.console.rendering import render
from remand.workers.store.browsing import PAGE_SIZE
from remand.workers.store.letters import MAX_COUNTED, count_waiting, find_letters, list_letters
from remand.workers.store.store import AuditStore

_MAX_SHOWN_BYTES = 100_000
# A letter's record on the topic is stamped a moment after the letter itself, perhaps by the broker.
_CLOCK_SKEW_S = 300
_EXPIRED = "no longer on the dead letters' topic"


def add_letters(router: APIRouter, config: Config, store: AuditStore) -> None:
    def listing(
        request: Request, cause: str, before: tuple[float, str] | None, outcome: Counter[str]
    ) -> Response:
        with store.transaction() as connection:
            agents = readable_agents(connection, request)
            letters = list_letters(connection, agents, PAGE_SIZE + 1, cause, before)
            waiting = count_waiting(connection, agents)
        return render(
            request,
            "letters.html",
            letters=letters[:PAGE_SIZE],
            more=len(letters) > PAGE_SIZE,
            waiting=waiting,
            capped=waiting.total() >= MAX_COUNTED,
            cause=cause,
            sent=outcome.pop("sent", 0),
            left=outcome,
        )

    @router.get("/console/letters")
    def letters(
        request: Request, cause: str = "", before: float | None = None, before_id: str = ""
    ) -> Response:
        return listing(request, cause, None if before is None else (before, before_id), Counter())

    @router.get("/console/letters/{letter_id}")
    def letter(request: Request, letter_id: str) -> Response:
        with store.transaction() as connection:
            found = find_letters(connection, readable_agents(connection, request), [letter_id])
        if not found:
            raise HTTPException(404, "No dead letter has this id. It may be past retention.")
        record = found[0].letter.record or b""
        text = record[:_MAX_SHOWN_BYTES].decode(errors="backslashreplace")
        shown_bytes = min(len(record), _MAX_SHOWN_BYTES)
        return render(request, "letter.html", found=found[0], text=text, shown_bytes=shown_bytes)

    @router.post("/console/letters")
    def retry(
        request: Request,
        id: Annotated[list[str], Form(max_length=PAGE_SIZE)],
        token: Annotated[str, Form()] = "",
        cause: str = "",
    ) -> Response:
        check_form(request, token)
        with store.transaction() as connection:
            found = find_letters(connection, readable_agents(connection, request), id)
        if not found:
            raise HTTPException(404, "No dead letter has this id. It may be past retention.")
        for each in found:
            check_may_label(request, each.agent)
        # From the topic, since the stored copy of a record may be masked.
        choice = Choice(
            since_s=min(each.at for each in found) - _CLOCK_SKEW_S,
            again=True,
            letter_ids=frozenset(each.letter_id for each in found),
        )
        states = [state for state, letter in redrive(config, store, choice) if letter]
        outcome = Counter(LEFT.get(state, state) for state in states)
        outcome[_EXPIRED] = len(found) - len(states)
        return listing(request, cause, None, +outcome)
