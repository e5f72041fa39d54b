"""Settings of the HTTP gateway."""

from typing import Annotated, Literal

from msgspec import Meta

from remand.schemas.config.base import Count, Seconds, Settings

Token = Annotated[str, Meta(min_length=16, pattern=r"^[!-~]+\Z")]
Header = Annotated[str, Meta(pattern=r"^[A-Za-z0-9-]+\Z")]


class Grant(Settings):
    """What a group's members may do, and for which agents. A reviewer may also label and retry."""

    role: Literal["viewer", "reviewer"]
    agents: Annotated[tuple[str, ...], Meta(min_length=1)] = ("*",)


class SignInSettings(Settings):
    """A sign-in proxy. Its headers are believed only on a request that carries its `token`.

    Without `user_header`, the name is that in X-Forwarded-Email, or else X-Forwarded-User.
    """

    token: Token
    groups: Annotated[dict[str, Grant], Meta(min_length=1)]
    user_header: Header | None = None
    groups_header: Header = "X-Forwarded-Groups"


class ServerSettings(Settings):
    """`allowed_hosts` names a proxy in front of a gateway that has no token.

    A request waits `publish_timeout_s` for Kafka before it gets a 503.
    """

    token: Token | None = None
    producer_tokens: tuple[Token, ...] = ()
    sign_in: SignInSettings | None = None
    allowed_hosts: tuple[str, ...] = ()
    publish_timeout_s: Seconds = 5.0
    max_streams: Count = 32
    max_requests: Count = 128
    upload_timeout_s: Seconds = 20.0

    def __post_init__(self) -> None:
        if len(set(self.tokens)) < len(self.tokens):
            raise ValueError("token, producer_tokens and sign_in.token must all differ")

    @property
    def tokens(self) -> list[str]:
        """Every token. With none, whoever can reach the server may do everything."""
        given = (self.token, self.sign_in.token if self.sign_in else None, *self.producer_tokens)
        return [token for token in given if token]
