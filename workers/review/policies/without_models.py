"""The policies in force, less all that is slow: the encoder, the judges and outside services."""

from collections.abc import Callable

from msgspec.structs import replace

from remand.schemas.config.laya import LayaSettings
from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.workers.review.policies.policies import Policies
from remand.workers.review.policies.snapshot import ActivePolicy
from remand.workers.review.scoring.learned import LearnedScorer
from remand.workers.review.scoring.loading import load_scorer

_LEXICAL = LayaSettings(backend="lexical")


class WithoutModels(Policies):
    """A view that leaves the rules and the local checks. It follows the reloads of `policies`.

    With `by_words`, the lexical scorer stands in for a policy's own.
    """

    def __init__(self, policies: Policies, *, by_words: bool) -> None:
        self._policies = policies
        is_wanted = by_words and any(policy.scorer for policy in policies.active)
        self._scorer = load_scorer(_LEXICAL) if is_wanted else None

    @property
    def config(self) -> Config:
        return self._policies.config

    def named(self, agent: str, name: str) -> ActivePolicy:
        policy = self._policies.named(agent, name)
        settings = policy.settings
        # A learned head's thresholds suit its own risks, and not the lexical scorer's.
        is_learned = isinstance(policy.scorer, LearnedScorer)
        laya = (self._policies.configured(agent) if is_learned else policy).settings.laya
        graphs = replace(settings.referee.graphs, parser="none")
        settings = replace(
            settings,
            laya=replace(_LEXICAL, fail_above=max(_LEXICAL.fail_above, laya.fail_above)),
            judge_all=False,
            sampling=replace(settings.sampling, rate=0),
            referee=replace(settings.referee, judges=(), truth_source=None, graphs=graphs),
        )
        return replace(policy, settings=settings, scorer=self._scorer if policy.scorer else None)

    def require(self, check: Callable[[Policy], None]) -> None:
        """Whatever serves the whole policy serves a part of it."""
