"""The policies in force, less all that is slow: the scorer, the judges and outside services."""

from collections.abc import Callable

from msgspec.structs import replace

from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.workers.review.policies.policies import Policies
from remand.workers.review.policies.snapshot import ActivePolicy


class WithoutModels(Policies):
    """A view that leaves the rules and the local checks. It follows the reloads of `policies`."""

    def __init__(self, policies: Policies) -> None:
        self._policies = policies

    @property
    def config(self) -> Config:
        return self._policies.config

    def named(self, agent: str, name: str) -> ActivePolicy:
        policy = self._policies.named(agent, name)
        settings = policy.settings
        graphs = replace(settings.referee.graphs, parser="none")
        settings = replace(
            settings,
            judge_all=False,
            sampling=replace(settings.sampling, rate=0),
            referee=replace(settings.referee, judges=(), truth_source=None, graphs=graphs),
        )
        return replace(policy, settings=settings, scorer=None)

    def require(self, check: Callable[[Policy], None]) -> None:
        """Whatever serves the whole policy serves a part of it."""
