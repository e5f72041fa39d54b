"""The records of learning: heads, the choice among them, and the federated rounds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from remand.schemas.config.base import Count, Share

Weights = dict[str, Annotated[float, Meta(ge=-1000, le=1000)]]
PHRASE_BUCKETS = 8192
# An update from fewer labels says little of the traffic, and much about each label.
LEAST_LABELS = 20


class Figures(Struct):
    """Shares: of defects that pass, of sound outputs that fail, and of all that need a judge."""

    missed: float
    false_alarms: float
    judge_calls: float


class Trial(Struct):
    """How the head in force and a candidate did on labels that the candidate wasn't fitted on."""

    labels: int
    before: Figures
    after: Figures


class LearnedHead(Struct, kw_only=True, tag="head"):
    """Weights that correct one agent's risks, and the thresholds that go with them.

    It holds only for the scorer that `base` identifies. `number` counts the agent's heads, and
    `labels_until` is the time of the newest label that the server had, in seconds since the epoch.
    `phrases` is empty, or has a signed byte for each bucket of hashed word pairs, in 64ths.
    """

    schema_version: int = 1
    agent: str
    number: int
    version: str
    base: str
    source: Literal["server", "devices"] = "server"
    weights: Weights
    phrases: bytes = b""
    pass_below: Share
    fail_above: Share
    labels: int = 0
    labels_until: float = 0.0
    trial: Trial | None = None
    timestamp: str = ""

    def __post_init__(self) -> None:
        if self.pass_below > self.fail_above:
            raise ValueError("pass_below must not exceed fail_above")
        if len(self.phrases) not in (0, PHRASE_BUCKETS):
            raise ValueError(f"phrases must be empty, or have {PHRASE_BUCKETS} bytes")


class HeadChoice(Struct, kw_only=True, tag="choice"):
    """The head in force is the last of `heads`, and a rollback returns to the one before it."""

    schema_version: int = 1
    agent: str
    heads: list[LearnedHead] = []
    automatic: bool = False
    by: str = ""
    timestamp: str = ""


class Round(Struct, kw_only=True, tag="round"):
    """The weights that devices start from, after `number` federated rounds."""

    schema_version: int = 1
    agent: str
    base: str
    number: int = 0
    weights: Weights = {}


class Erasure(Struct, kw_only=True, tag="erasure"):
    """Devices delete the labels that bear this mark, and that they took before `until`."""

    schema_version: int = 1
    mark: str
    until: float


HeadRecord = LearnedHead | HeadChoice | Round | Erasure


class HeadUpdate(Struct, kw_only=True):
    """A device's clipped change to the weights of a round, from `labels` labels."""

    schema_version: int = 1
    agent: str
    device: str
    base: str
    round: int
    change: Weights
    labels: Count
