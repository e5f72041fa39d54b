"""Settings of the monitor."""

from typing import Annotated

from msgspec import Meta

from remand.schemas.config.base import Seconds, Settings, Share


class MonitorSettings(Settings):
    """An agent's share of defects in the last `window_s` is compared with its usual share.

    The usual share is averaged over about `baseline_s`, starting from `usual_defect_rate`. Sampling
    rises with the excess, and is at its maximum from `full_rise` on. It takes `relax_s` to fall
    back. Advice is renewed every `interval_s`, and lapses after `advice_ttl_s`.
    """

    window_s: Seconds = 300
    baseline_s: Seconds = 21_600
    usual_defect_rate: Share = 0.1
    full_rise: Annotated[float, Meta(gt=0, le=1)] = 0.2
    relax_s: Seconds = 300
    interval_s: Seconds = 5
    advice_ttl_s: Seconds = 60

    def __post_init__(self) -> None:
        if self.advice_ttl_s < 2 * self.interval_s:
            raise ValueError(
                "advice_ttl_s must be at least twice interval_s, or advice would lapse"
            )
