"""Settings of correction."""

import re
from typing import Annotated

from msgspec import Meta

from remand.schemas.config.base import Seconds, Settings, Url

_HAN = re.compile(r"[\u4e00-\u9fff]")
_BASE64_SECRET = r"^(whsec_)?([A-Za-z0-9+/]{4}){6,}([A-Za-z0-9+/]{2,3}={0,2})?$"


class RewriteModel(Settings):
    """An OpenAI-compatible chat model that rewrites failed answers."""

    base_url: Url
    model: str
    api_key: str = "none"


class Webhook(Settings):
    """An endpoint that gets each request, signed with `secret`: 18 bytes or more, in base64."""

    url: Url
    secret: Annotated[str, Meta(pattern=_BASE64_SECRET)]


class CorrectionSettings(Settings):
    """With neither `model` nor `webhook`, the agent answers requests itself.

    `timeout_s` is the time for one new answer. An answer older than `max_age_s` starts no chain.
    """

    enabled: bool = True
    max_attempts: Annotated[int, Meta(ge=0, le=2)] = 2
    timeout_s: Seconds = 60
    max_age_s: Seconds = 3600
    fallback: str | None = None
    model: RewriteModel | None = None
    webhook: Webhook | None = None

    def __post_init__(self) -> None:
        if self.model and self.webhook:
            raise ValueError("set `model` or `webhook`, not both")

    def fallback_for(self, query: str | None) -> str:
        """The operator's fallback answer, or else an apology in the query's language."""
        if self.fallback:
            return self.fallback
        if _HAN.search(query or ""):
            return "抱歉，这个问题我暂时无法给出可靠的答复。"
        return "Sorry, I can't give you a reliable answer to that."
