"""Who is calling, and what they may do."""

import base64
import hmac
from fnmatch import fnmatchcase
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from remand.schemas.config.server import ServerSettings, SignInSettings

SCOPE_KEY = "remand.caller"

_USER_HEADERS = ("x-forwarded-email", "x-forwarded-user")


class Caller(NamedTuple):
    """`reads` and `labels` are globs of agents. Only a person who has signed in has a `name`."""

    reads: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    produces: bool = False
    name: str | None = None

    @property
    def reads_all(self) -> bool:
        return "*" in self.reads

    def may_read(self, agent: str | None) -> bool:
        return _matches(agent, self.reads)

    def may_label(self, agent: str | None) -> bool:
        return _matches(agent, self.labels)


OWNER = Caller(("*",), ("*",), produces=True)


def caller_of(request: HTTPConnection) -> Caller:
    """The caller that the guard let in."""
    caller: Caller = request.scope[SCOPE_KEY]
    return caller


def identify(headers: Headers, settings: ServerSettings) -> Caller | None:
    """None if the request has none of the server's tokens, or the proxy names nobody."""
    given = _given_token(headers)

    def is_given(token: str | None) -> bool:
        return token is not None and hmac.compare_digest(given, token.encode())

    if is_given(settings.token):
        return OWNER
    if any(map(is_given, settings.producer_tokens)):
        return Caller(produces=True)
    if settings.sign_in and is_given(settings.sign_in.token):
        return _signed_in(headers, settings.sign_in)
    return None


def _signed_in(headers: Headers, settings: SignInSettings) -> Caller | None:
    wanted = (settings.user_header,) if settings.user_header else _USER_HEADERS
    names = next((found for name in wanted if (found := _values(headers, name))), [])
    # Two names mean that the proxy added its own to one that the client sent.
    if len(names) != 1:
        return None
    listed = ",".join(_values(headers, settings.groups_header)).split(",")
    groups = {"*", *map(str.strip, listed)}
    grants = [grant for group, grant in settings.groups.items() if group in groups]
    return Caller(
        reads=tuple(glob for grant in grants for glob in grant.agents),
        labels=tuple(glob for grant in grants if grant.role == "reviewer" for glob in grant.agents),
        name=names[0],
    )


def _values(headers: Headers, name: str) -> list[str]:
    """Proxies send UTF-8, which Starlette has read as Latin-1."""
    values = (value.encode("latin-1").decode(errors="replace") for value in headers.getlist(name))
    return [value.strip() for value in values if value.strip()]


def _matches(agent: str | None, globs: tuple[str, ...]) -> bool:
    """A record whose agent is unknown could be anyone's."""
    return "*" in globs or any(agent and fnmatchcase(agent, glob) for glob in globs)


def _given_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode()
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return b""
