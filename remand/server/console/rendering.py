"""Templates, their filters, and the headers that every page carries."""

import re
import secrets
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from remand.operations import explain, wording
from remand.operations.text import pretty_text
from remand.rules.redaction import redact
from remand.schemas.content import reviewed_texts, tool_calls
from remand.schemas.times import format_time
from remand.schemas.verdict import Verdict
from remand.server.callers import caller_of
from remand.server.console import charts

FORM_COOKIE = "remand_form"

HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    # With no-referrer, browsers would blank the Origin header that the cross-site check reads.
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}

_EXCERPT = 160
# A browser would drop these or let them reorder the text, and a person would label what isn't.
_HIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    token = request.cookies.get(FORM_COOKIE, "")
    if not re.fullmatch(r"[\w-]{43}", token, re.ASCII):
        token = secrets.token_urlsafe(32)
    values |= {"form_token": token, "person": caller_of(request), "query": request.query_params}
    page = _templates.get_template(template).render(**values)
    response = HTMLResponse(page, status, HEADERS)
    secure = request.url.scheme == "https"
    response.set_cookie(FORM_COOKIE, token, path="/console", httponly=True, secure=secure)
    return response


def link(page: str = "", **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"/console{page and '/'}{page}{given and '?'}{given}"


def verdict_link(verdict_id: str, **query: Any) -> str:
    return link(f"verdicts/{quote(verdict_id, safe='')}", **query)


def asset(name: str) -> bytes:
    return (files("remand.server.console") / "static" / name).read_bytes()


def _excerpt(verdict: Verdict) -> str:
    event = verdict.event
    if event is None:
        return ""
    texts = reviewed_texts(event, 0 if event.candidates else None)
    text = " ".join(each.text for each in texts[:10])
    calls = (f"{call.name}({pretty_text(call.arguments or '')})" for call in tool_calls(event)[:10])
    text = text or " ".join(calls) or pretty_text(event.output or "")
    # What an earlier release stored is not masked yet. A secret may go on past the excerpt's end.
    return redact(text[: 10 * _EXCERPT], personal=False)[:_EXCERPT]


def _finalize(value: object) -> object:
    if type(value) is str:
        return _HIDDEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", value)
    return "" if value is None else value


_templates = Environment(
    loader=PackageLoader("remand.server.console"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "link": link,
    "verdict_link": verdict_link,
    # In the addresses of the assets, so that a browser never keeps an older release's.
    "version": sha256(asset("console.css") + asset("console.js")).hexdigest()[:8],
    "measures": charts.MEASURES,
    "chart_of": charts.chart_of,
    "score_chart": charts.score_chart,
}
_templates.filters |= {
    "excerpt": _excerpt,
    "number": "{:,.0f}".format,
    "pretty_text": pretty_text,
    "basis": wording.BASES.__getitem__,
    "traits": explain.traits,
    "origin": explain.describe_origin,
    "cost": explain.describe_cost,
    "percent": wording.percent,
    "when": wording.when,
    "field_time": lambda epoch_s: format_time(epoch_s)[:16],
    "period_words": wording.period_words,
    "reason_words": wording.reason_words,
    "decider": wording.decider,
    "cause_name": wording.cause_name,
    "cause_words": wording.cause_words,
    "change_words": wording.change_words,
    "explanation": wording.explanation,
}
