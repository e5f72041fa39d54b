"""Who may call the server: tokens and roles, and the checks that keep other web sites out."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from remand.schemas.config.server import ServerSettings
from remand.server.callers import OWNER, SCOPE_KEY, Caller, identify
from remand.server.replies import problem

# Probes and scrapers carry no token. These routes hold no reviewed text.
OPEN_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Refuses a request before any route sees it, and before its body is read.

    A route that serves verdicts still has to ask which agents the caller may read.
    """

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._is_open = not settings.tokens
        self._allowed_hosts = {host.lower() for host in settings.allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, only_reads = Headers(scope=scope), scope["method"] in ("GET", "HEAD", "OPTIONS")
        if self._is_open:
            # A page whose own name resolves to loopback (DNS rebinding) still sends that name.
            host = _host_name(headers.get("host", ""))
            if not is_loopback(host) and host not in self._allowed_hosts:
                return problem(
                    403, "unknown_host", "call a loopback address, or set server.allowed_hosts"
                )
        elif scope["path"] in OPEN_PATHS:
            return None
        caller = OWNER if self._is_open else identify(headers, self._settings)
        if caller is None:
            detail = "send a token as a bearer token or as the password, or sign in at the proxy"
            response = problem(401, "unauthorized", detail)
            response.headers["www-authenticate"] = 'Basic realm="Remand"'
            return response
        # A browser attaches a saved password to any site's request, so a token isn't enough.
        if not only_reads and _from_another_site(headers):
            return problem(403, "cross_site", "a page on another site may not post here")
        scope[SCOPE_KEY] = caller
        return _beyond_role(caller, scope["path"], only_reads)


def _beyond_role(caller: Caller, path: str, only_reads: bool) -> Response | None:
    in_console = path in ("/", "/console") or path.startswith("/console/")
    if in_console and caller.name:
        # The console tells a person, on a page, what they may not do.
        return None
    if (only_reads or in_console) and not caller.reads:
        return problem(403, "forbidden", "this caller may not read or label verdicts")
    if not only_reads and not caller.produces:
        return problem(403, "forbidden", "sending events takes one of server.producer_tokens")
    return None


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _from_another_site(headers: Headers) -> bool:
    """Browsers send one of these two headers with every post. Other clients send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
