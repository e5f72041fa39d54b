"""Settings of the judges, their rubrics and their budget."""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from remand.schemas.config.base import Count, Seconds, Settings, Share

Name = Annotated[str, Meta(min_length=1)]
Dollars = Annotated[float, Meta(ge=0)]

# Part of every policy version. Raise it with any change to a prompt or a default rubric.
PROMPT_VERSION = 2


class Price(Settings):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars


class JudgeSettings(Settings):
    """One judge. For kind `vertex`, `model` names the model deployed at `endpoint`.

    `name` is what verdicts and metrics call it, by default the model's name. `concurrency` and
    `calls_per_minute` are limits for each process. A case over `max_input_chars` is refused, and
    never cut. For `vertex`, and `gemini` with a `project`, `api_key` is an access token.

    `extra_body` adds request fields. The temperature is 0 where the model takes one, and null
    there drops it. Gemini may think for a quarter of `max_output_tokens`, and at least 512,
    unless `extra_body` has a `thinking_config`.

    A `systemone` judge passes a chance of a fault under `pass_below`, and fails one from
    `fail_above`. `may_approve` is true by default, except for Laya's checkpoints.
    """

    kind: Literal["openai", "openai-agent", "systemone", "gemini", "vertex"]
    model: Name
    name: Name | None = None
    base_url: Name | None = None
    api_key: str | None = None
    headers: dict[str, str] = {}
    proxy: Name | None = None
    price: Price | None = None
    concurrency: Count | None = None
    calls_per_minute: Count | None = None
    max_input_chars: Count = 200_000
    max_output_tokens: Count = 2048
    response_format: Literal["json_schema", "json_object"] = "json_schema"
    extra_body: dict[str, Any] = {}
    max_turns: Count = 6
    pass_below: Share = 0.3
    fail_above: Share = 0.7
    may_approve: bool | None = None
    project: Name | None = None
    location: Name | None = None
    endpoint: Name | int | None = None

    def __post_init__(self) -> None:
        if self.base_url is not None:
            url = urlsplit(self.base_url)
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError("base_url must start with http:// or https:// and name a host")
            if url.username or url.password:
                raise ValueError("base_url holds credentials: move them to api_key or headers")
        if not all(value.strip().isascii() and value.strip().isprintable() for value in self._keys):
            raise ValueError("api_key and headers must be printable ASCII, on one line")
        if self.pass_below > self.fail_above:
            raise ValueError("pass_below must not exceed fail_above")
        if self.kind == "vertex" and not (self.project and self.location and self.endpoint):
            raise ValueError("a judge of kind vertex needs project, location and endpoint")
        if self.kind == "vertex" and self.proxy:
            raise ValueError("a judge of kind vertex speaks gRPC and takes no proxy")
        if self.kind == "gemini" and bool(self.project) != bool(self.location):
            raise ValueError("Gemini on Vertex AI needs both project and location")
        if self.kind == "openai-agent" and self.response_format != "json_schema":
            raise ValueError("a judge of kind openai-agent needs response_format json_schema")

    def __repr__(self) -> str:
        # Settings turn up in tracebacks and logs, where keys must not.
        return f"JudgeSettings(kind={self.kind!r}, model={self.model!r}, ...)"

    @property
    def label(self) -> str:
        """What verdicts, logs and metrics call this judge."""
        return self.name or self.model

    @property
    def key(self) -> str | None:
        """The API key without the newline that a mounted secret often ends in."""
        return (self.api_key or "").strip() or None

    @property
    def _keys(self) -> list[str]:
        return [self.api_key or "", *self.headers.values()]


class Dimension(Settings):
    """One line of a rubric. `anchors` describe the scores 1 to 5.

    Any issue under a `critical` dimension fails the output, whatever its score. With
    `fails: false` the score is only recorded. With a `rate`, that share of outputs is scored, and
    is sent to a judge for the purpose.
    """

    question: Name
    anchors: Annotated[tuple[Name, ...], Meta(min_length=5, max_length=5)] = (
        "not at all",
        "mostly not",
        "in part",
        "yes, but for a detail",
        "fully",
    )
    critical: bool = False
    fails: bool = True
    rate: Share | None = None

    def __post_init__(self) -> None:
        if self.critical and not self.fails:
            raise ValueError("a dimension can't be `critical` and have `fails: false`")


class BudgetSettings(Settings):
    """A ceiling on judge spending in each period. Budgets with one `name` share their count."""

    calls: Annotated[int, Meta(ge=0)] | None = None
    tokens: Annotated[int, Meta(ge=0)] | None = None
    usd: Dollars | None = None
    period_s: Seconds = 86_400
    burst: Share = 0.1
    spot_check_share: Share = 0.1
    name: Name = "default"

    def __post_init__(self) -> None:
        if self.calls is None and self.tokens is None and self.usd is None:
            raise ValueError("a budget needs a limit in calls, tokens or usd")
