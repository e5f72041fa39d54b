"""Settings of the referee."""

from typing import Literal

from remand.schemas.config.base import Count, Seconds
from remand.schemas.config.judges import BudgetSettings, Dimension, JudgeSettings
from remand.schemas.config.local_checks import LocalCheckSettings
from remand.schemas.content import reviewed_texts
from remand.schemas.event import Event, Stage


def rubric_stage(event: Event, candidate: int | None = None) -> Stage:
    """Held to the rubric for answers, a turn that only calls tools would fail as empty."""
    answer = event if candidate is None else event.candidates[candidate]
    only_calls = answer.tool_calls and not reviewed_texts(event, candidate)
    return "tool_call" if event.stage == "output" and only_calls else event.stage


class RefereeSettings(LocalCheckSettings):
    """Without judges, local checks decide.

    `rubrics` adds to each stage's default dimensions, replaces one by name, or with null drops it.
    """

    concurrency: Count = 64
    timeout_s: Seconds = 30
    attempts: Count = 3
    hold_s: Seconds = 900
    judges: tuple[JudgeSettings, ...] = ()
    combine: Literal["fallback", "majority", "unanimous"] = "fallback"
    rubrics: dict[Stage, dict[str, Dimension | None]] = {}
    guidance: str = ""
    budget: BudgetSettings | None = None

    def criteria_rate(self, event: Event) -> float:
        """The share of such events that a judge must see, for each dimension to get its `rate`."""
        if not (self.rubrics and self.judges):
            return 0.0
        own = self.rubrics.get(rubric_stage(event), {}).values()
        return max((dimension.rate or 0.0 for dimension in own if dimension), default=0.0)

    def __post_init__(self) -> None:
        labels = [judge.label for judge in self.judges]
        for judge in self.judges:
            if labels.count(judge.label) > 1:
                raise ValueError(f"two judges are called {judge.label}: give one a `name`")
            if self.budget and self.budget.usd is not None and judge.price is None:
                raise ValueError(
                    f"the budget is in usd, but judge {judge.label} has no price: add "
                    "`price: {input: ..., output: ...}`, in US dollars for a million tokens"
                )
