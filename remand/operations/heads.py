"""The learned heads as the command and the console show them."""

from typing import NamedTuple

from msgspec.structs import astuple

from remand.schemas.config.load import policy_for
from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError
from remand.schemas.learning import LearnedHead
from remand.workers.heads import Heads
from remand.workers.review.scoring.learned import base_of
from remand.workers.review.scoring.loading import load_scorer


class Listed(NamedTuple):
    """`state` is `in force`, `replaced`, `candidate`, or `outdated` if the scorer has changed."""

    head: LearnedHead
    state: str

    @property
    def gains(self) -> list[str]:
        """Misses, false alarms and judge calls, under the head then in force and under this."""
        if (trial := self.head.trial) is None:
            return ["not tested"] * 3
        pairs = zip(astuple(trial.before), astuple(trial.after), strict=True)
        return [f"{before:.1%} to {after:.1%}" for before, after in pairs]

    @property
    def origin(self) -> str:
        head = self.head
        fitted = "by devices" if head.source == "devices" else f"on {head.labels} labels"
        tested = f", tested on {head.trial.labels}" if head.trial else ""
        return f"{head.timestamp[:10]}, fitted {fitted}{tested}"


def list_heads(config: Config, heads: Heads, agent: str) -> list[Listed]:
    promoted = [head.version for head in heads.choice(agent).heads]
    states = dict.fromkeys(promoted, "replaced") | dict.fromkeys(promoted[-1:], "in force")
    laya = policy_for(config, agent).laya
    scorer = load_scorer(laya)
    base = base_of(laya, scorer) if scorer else None
    return [
        Listed(head, states.get(head.version, "candidate") if head.base == base else "outdated")
        for head in heads.of(agent)
    ]


def promote(config: Config, heads: Heads, agent: str, version: str, by: str) -> None:
    for head, state in list_heads(config, heads, agent):
        if head.version == version and state == "outdated":
            raise RemandError(f"head {version} was learned for another scorer than this config's")
    heads.promote(agent, version, by)
