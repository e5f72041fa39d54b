"""Settings of the learner."""

from typing import Annotated

from msgspec import Meta

from remand.schemas.config.base import Seconds, Settings


class LearningSettings(Settings):
    """Each `interval_s`, the learner refits the agents that have `min_labels` new labels.

    A federated round needs `min_devices`. Workers and devices look for heads each `refresh_s`.
    """

    auto_promote: bool = False
    interval_s: Seconds = 3600
    min_labels: Annotated[int, Meta(ge=50, le=5000)] = 200
    min_devices: Annotated[int, Meta(ge=3)] = 5
    refresh_s: Seconds = 15
