"""Every estimate and piece of advice, for all traffic and for each agent."""

from collections.abc import Collection
from typing import NamedTuple

from remand.schemas.times import DAY_S, hour_of
from remand.workers.audit.estimates.accuracy import Accuracy, estimate_accuracy
from remand.workers.audit.estimates.advice import Advice, advise_on_accuracy, advise_on_shift
from remand.workers.audit.estimates.cells import Traffic, count, read_cells, read_traffic
from remand.workers.audit.estimates.misses import Misses, estimate_misses
from remand.workers.store.store import AuditStore

# Agent names come from events, so a sender could make up any number of them.
_MAX_AGENTS = 200


class Quality(NamedTuple):
    misses: Misses
    accuracy: Accuracy
    advice: list[Advice]


class Report(NamedTuple):
    """`agents` holds the busiest ones, by name."""

    overall: Quality
    agents: dict[str, Quality]


def build_report(store: AuditStore, now_s: float, agents: Collection[str] | None = None) -> Report:
    """With `agents`, the others are left out, and out of the totals too."""
    since_s = hour_of(now_s - store.settings.window_days * DAY_S)
    yesterday_s = hour_of(now_s - DAY_S)
    with store.transaction() as connection:
        window = read_traffic(connection, since_s)
        labelled = read_traffic(connection, now_s - store.settings.label_days * DAY_S)
        earlier = Traffic(read_cells(connection, since_s, yesterday_s), [])
        recent = Traffic(read_cells(connection, yesterday_s), [])

    stretches = [traffic.only("agent", agents) for traffic in (window, labelled, earlier, recent)]
    splits = [traffic.by_agent() for traffic in stretches]
    busiest = sorted(splits[0], key=lambda agent: -count(splits[0][agent].cells))[:_MAX_AGENTS]
    nothing = Traffic([], [])
    qualities = {
        agent: _quality(*(split.get(agent, nothing) for split in splits))
        for agent in sorted(busiest)
    }
    # The overall pass rate also moves with the mix of agents, so its shifts say little.
    return Report(_quality(stretches[0], stretches[1], nothing, nothing), qualities)


def _quality(window: Traffic, labelled: Traffic, earlier: Traffic, recent: Traffic) -> Quality:
    accuracy = estimate_accuracy(labelled)
    advice = advise_on_accuracy(accuracy) + advise_on_shift(earlier.cells, recent.cells)
    return Quality(estimate_misses(window), accuracy, advice)
