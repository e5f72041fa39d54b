"""Templates, their filters, and the headers that every page carries."""

import re
import secrets
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from remand.operations import explain
from remand.operations.spans import as_text
from remand.schemas.content import reviewed_texts
from remand.schemas.verdict import Verdict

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
_BASES = {
    "rules": "rules",
    "laya": "Laya",
    "local_checks": "local checks",
    "judge": "the judge",
    "people": "people",
}
# A browser would drop these or let them reorder the text, and a person would rule on what isn't.
_HIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    token = request.cookies.get(FORM_COOKIE, "")
    if not re.fullmatch(r"[\w-]{43}", token, re.ASCII):
        token = secrets.token_urlsafe(32)
    page = _templates.get_template(template).render(form_token=token, **values)
    response = HTMLResponse(page, status, HEADERS)
    secure = request.url.scheme == "https"
    response.set_cookie(FORM_COOKIE, token, path="/console", httponly=True, secure=secure)
    return response


def link(page: str = "", **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"/console{page and '/'}{page}{given and '?'}{given}"


def verdict_link(verdict_id: str, **query: Any) -> str:
    return link(f"verdicts/{quote(verdict_id, safe='')}", **query)


def _excerpt(verdict: Verdict) -> str:
    event = verdict.event
    if event is None:
        return ""
    texts = reviewed_texts(event, 0 if event.candidates else None)
    text = " ".join(each.text[:_EXCERPT] for each in texts[:10])
    return (text or as_text(event.tool_calls or event.output or ""))[:_EXCERPT]


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{share:.2%}" if 0 < abs(share) < 0.01 else f"{share:.1%}"


def _when(epoch_s: float, form: str = "%d %b %H:%M:%S") -> str:
    try:
        return datetime.fromtimestamp(epoch_s, UTC).strftime(form).lstrip("0")
    except (ValueError, OverflowError, OSError):
        return "–"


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
_templates.globals |= {"link": link, "verdict_link": verdict_link, "version": version("remand")}
_templates.filters |= {
    "excerpt": _excerpt,
    "percent": _percent,
    "when": _when,
    "number": "{:,}".format,
    "as_text": as_text,
    "basis": _BASES.__getitem__,
    "traits": explain.traits,
    "origin": explain.describe_origin,
    "sampling": explain.describe_sampling,
    "cost": explain.describe_cost,
}
