"""The page of the learned heads, with promotion and rollback."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from remand.operations.heads import list_heads, promote
from remand.schemas.config.root import Config
from remand.server.callers import caller_of
from remand.server.console.access import check_form, check_may_label
from remand.server.console.rendering import link, render
from remand.workers.heads import read_heads

_CHANGED = "The head in force has changed since you opened the page. Open it again."


def add_learning(router: APIRouter, config: Config) -> None:
    @router.get("/console/learning")
    def learning(request: Request) -> Response:
        heads = read_heads(config)
        agents = [
            (heads.choice(agent), list_heads(config, heads, agent))
            for agent in filter(caller_of(request).may_read, heads.agents())
        ]
        return render(request, "learning.html", agents=agents, settings=config.learning)

    @router.post("/console/learning")
    def choose(
        request: Request,
        agent: Annotated[str, Form()],
        seen: Annotated[str, Form()] = "",
        version: Annotated[str, Form()] = "",
        token: Annotated[str, Form()] = "",
    ) -> Response:
        """Promote `version`, or with none roll back. `seen` keeps a repeat from doing it twice."""
        check_form(request, token)
        check_may_label(request, agent)
        heads, by = read_heads(config), caller_of(request).name or "the console"
        if heads.choice(agent).timestamp != seen:
            raise HTTPException(409, _CHANGED)
        if version:
            promote(config, heads, agent, version, by)
        else:
            heads.roll_back(agent, by)
        return RedirectResponse(link("learning"), 303)
