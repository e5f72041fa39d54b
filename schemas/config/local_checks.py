"""Settings of the referee's local checks."""

from typing import Annotated, Literal

from msgspec import Meta

from remand.schemas.config.base import Count, FilePath, Seconds, Settings, Share, Url

Words = Annotated[str, Meta(pattern=r"\S")]
Amount = Annotated[str, Meta(pattern=r"^-?[$€£¥]?[0-9]")]


class GraphSettings(Settings):
    """`auto` is spaCy where it is installed. A parser given by name must be there at start-up.

    `lexicon` lists terms that spaCy must keep whole. At most `max_claims` claims of an answer are
    parsed, and an alignment tries at most `max_steps` pairings. `model_dir` holds spaCy's models
    or amrlib's. `base_url`, `model`, `api_key` and `timeout_s` are for the chat parser.
    """

    parser: Literal["auto", "spacy", "chat", "amrlib", "none"] = "auto"
    lexicon: tuple[Words, ...] = ()
    max_claims: Count = 4
    max_steps: Count = 20_000
    model_dir: FilePath | None = None
    base_url: Url | None = None
    model: str | None = None
    api_key: str | None = None
    timeout_s: Seconds = 30

    def __post_init__(self) -> None:
        if self.parser == "chat" and not (self.base_url and self.model):
            raise ValueError("the chat parser needs `base_url` and `model`")
        if self.parser == "amrlib" and not self.model_dir:
            raise ValueError("the amrlib parser needs `model_dir`, the folder of a parse model")


class GlossaryEntry(Settings):
    """The preferred name of a thing, and its other names."""

    term: Words
    synonyms: Annotated[tuple[Words, ...], Meta(min_length=1)]


class SafetyBound(Settings):
    """The amounts of something, known by any of `terms`, that an answer may advise.

    `max` and `min` are amounts such as `4 g` or `74 °C`. Multiples of a unit are converted, but °C
    and °F are not. With `per: day`, a dose is multiplied by its frequency.
    With `when`, the bound holds only if the conversation or the answer has one of those words.
    """

    terms: Annotated[tuple[Words, ...], Meta(min_length=1)]
    max: Amount | None = None
    min: Amount | None = None
    per: Literal["dose", "day"] | None = None
    when: tuple[Words, ...] = ()

    def __post_init__(self) -> None:
        if self.max is None and self.min is None:
            raise ValueError("a safety bound needs `max` or `min`")


class KnownError(Settings):
    """A question that models tend to get wrong all in the same way.

    A query is flagged if it has the share `similarity` of this one's words.
    """

    query: Words
    note: str = ""
    similarity: Annotated[float, Meta(gt=0, le=1)] = 0.7


class TruthSourceSettings(Settings):
    """The operator's authority on facts: an HTTP endpoint, or a function as `module:name`.

    The function may be async. `api_key` is the endpoint's bearer token, and `timeout_s` is for
    each claim. A PASS is checked if its confidence is above `ask_above`, so 0 checks every PASS.
    """

    url: Url | None = None
    function: Annotated[str, Meta(pattern=r"^[\w.]+:[\w.]+$")] | None = None
    api_key: str | None = None
    timeout_s: Seconds = 10
    ask_above: Share = 0.95

    def __post_init__(self) -> None:
        if (self.url is None) == (self.function is None):
            raise ValueError("a truth source needs either `url` or `function`")


class LocalCheckSettings(Settings):
    """Graphs, conflict strategies and the operator's reference data."""

    graphs: GraphSettings = GraphSettings()
    glossary: tuple[GlossaryEntry, ...] = ()
    safety_bounds: tuple[SafetyBound, ...] = ()
    known_errors: tuple[KnownError, ...] = ()
    truth_source: TruthSourceSettings | None = None
