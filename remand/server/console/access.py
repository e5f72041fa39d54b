"""What the person at the console may see and do."""

import hmac

from fastapi import HTTPException, Request
from sqlalchemy import Connection

from remand.server.callers import caller_of
from remand.server.console.rendering import FORM_COOKIE
from remand.workers.store.browsing import choices
from remand.workers.store.tables import dead_letters, trends


def readable_agents(connection: Connection, request: Request) -> list[str] | None:
    """The stored agents that the caller may read, or None where they may read any."""
    caller = caller_of(request)
    if caller.reads_all:
        return None
    known = {*choices(connection, trends.c.agent), *choices(connection, dead_letters.c.agent)}
    return sorted(filter(caller.may_read, known))


def check_may_label(request: Request, agent: str | None) -> None:
    if not caller_of(request).may_label(agent):
        raise HTTPException(403, "You may look at this, but only a reviewer may act on it.")


def check_form(request: Request, token: str) -> None:
    """Another site can make a browser send the cookie, but can't read it to fill in the form."""
    expected = request.cookies.get(FORM_COOKIE)
    if not expected or not hmac.compare_digest(expected.encode(), token.encode()):
        raise HTTPException(403, "The form has expired, or is not ours. Open its page again.")
