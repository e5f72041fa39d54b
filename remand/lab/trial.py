"""Run the cascade for measurement: nothing is cached, published or charged to the live budget."""

import msgspec

from remand.schemas.config.cache import CacheSettings
from remand.schemas.config.root import Config
from remand.schemas.escalation import Escalation, LayaOpinion
from remand.schemas.verdict import Verdict
from remand.workers.review.reviewer import Reviewer
from remand.workers.review.verdicts import open_verdict

NOT_JUDGED = "not_judged"


class TrialReviewer(Reviewer):
    """`escalated` holds Laya's opinion of each escalation, by verdict id.

    Without `call_judges`, a case that would go to a judge is left with the reason `not_judged`.
    """

    def __init__(self, config: Config, *, call_judges: bool = True) -> None:
        off = CacheSettings(enabled=False)
        super().__init__(msgspec.structs.replace(config, cache=off, redis_url=None))
        self._call_judges = call_judges
        self.escalated: dict[str, LayaOpinion] = {}

    async def _escalate(self, escalation: Escalation) -> Verdict:
        laya, event = escalation.laya, escalation.event
        self.escalated[escalation.verdict_id] = LayaOpinion(reason=laya.reason, risk=laya.risk)
        policy = self.policies.named(event.agent, escalation.policy_name)
        if self._call_judges or not policy.settings.referee.judges:
            return await super()._escalate(escalation)
        verdict = open_verdict(event, policy, None)
        verdict.reason = NOT_JUDGED
        return verdict
