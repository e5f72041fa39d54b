"""Does the overview put a planted regression and its cause first, and stay quiet without one?

Each run is two weeks of thirty agents that differ a thousandfold in traffic. Rates drift from hour
to hour and from day to day, failures come in pairs, some agents improve, and models and policy
versions change to no effect.
"""

import argparse
import sys
from collections import Counter, defaultdict

import numpy as np
from scipy.special import expit, logit

from remand.workers.audit.trends.attribution import attribute
from remand.workers.audit.trends.overview import compare
from remand.workers.audit.trends.period import Period
from remand.workers.audit.trends.series import Counts
from remand.workers.store.causes import EVERYTHING, KINDS, Cause

AGENTS, HOURS = 30, 336
PERIOD = Period(HOURS // 2 * 3600, HOURS * 3600)
LEAST_FOUND, MOST_FALSE = 0.9, 0.05
# Each usual kind of failure, with its causes and its share.
FAILURES = [
    *(
        ({"reason": reason, "source": f"doc-{d}", "chunk": f"doc-{d}, chunk {c}"}, 0.6 / 48)
        for reason in ("contradicted", "unsupported")
        for d in range(6)
        for c in range(4)
    ),
    *(
        ({"reason": reason, "tool": f"tool-{t}"}, 0.3 / 10)
        for reason in ("false_success", "invented_argument")
        for t in range(5)
    ),
    *(({"reason": "rule", "rule": f"rule-{r}"}, 0.1 / 4) for r in range(4)),
]


class Agent:
    """Its outputs and failures by the hour. `extra` are the failures that were planted."""

    def __init__(self, random, drift, planted=False):
        per_day = 10 ** random.uniform(2.3 if planted else 2, 5)
        daily = 1 + 0.6 * np.sin(np.arange(HOURS) * 2 * np.pi / 24)
        growth = np.linspace(1, random.uniform(0.5, 2), HOURS)
        self.outputs = random.poisson(per_day / 24 * daily * growth)
        odds = logit(random.uniform(0.02, 0.4)) + random.normal(0, 2 * drift, HOURS)
        odds += np.repeat(random.normal(0, drift, HOURS // 24), 24)
        if not planted and random.random() < 0.1:
            odds[random.integers(HOURS) :] -= 1
        pairs = random.binomial(self.outputs // 4, expit(odds))
        self.failed = 2 * pairs + random.binomial(self.outputs - self.outputs // 4 * 2, expit(odds))
        self.extra = np.zeros(HOURS, int)
        # The hour from which each setting is a new one.
        self.changes = {kind: random.integers(3 * HOURS) for kind in ("model", "version")}
        self.mix = random.dirichlet([200 * share for _, share in FAILURES])
        self.extra_mix = self.mix

    def plant(self, random, rise):
        """From some time in the period's first half, `rise` more of the outputs fail."""
        start, kind = HOURS // 2 + random.integers(HOURS // 4), random.choice(KINDS)
        sound = self.outputs - self.failed
        chance = rise * self.outputs.sum() / sound.sum()
        self.extra[start:] = random.binomial(sound[start:], chance)
        if kind in self.changes:
            self.changes[kind] = start
            return Cause(kind, "new")
        name = random.choice(sorted({c[kind] for c, _ in FAILURES if kind in c} - {"rule"}))
        weights = np.array([share * (c.get(kind) == name) for c, share in FAILURES])
        self.extra_mix = weights / weights.sum()
        return Cause(kind, name)

    def series(self):
        sums = [
            counts.reshape(2 * PERIOD.points, -1).sum(axis=1).tolist()
            for counts in (self.outputs, self.failed + self.extra)
        ]
        return list(map(Counts, *sums))

    def causes(self, random):
        counts = defaultdict(lambda: [(0, 0), (0, 0)])
        hours, failed = np.arange(HOURS), self.failed + self.extra
        for side, within in enumerate((hours < HOURS // 2, hours >= HOURS // 2)):
            shares = {EVERYTHING: within}
            for kind, hour in self.changes.items():
                shares[Cause(kind, "old")] = within & (hours < hour)
                shares[Cause(kind, "new")] = within & (hours >= hour)
            for cause, chosen in shares.items():
                if chosen.any():
                    counts[cause][side] = failed[chosen].sum(), self.outputs[chosen].sum()
            drawn = random.multinomial(self.failed[within].sum(), self.mix)
            drawn += random.multinomial(self.extra[within].sum(), self.extra_mix)
            for (causes, _), total in zip(FAILURES, drawn, strict=True):
                for cause in map(Cause._make, causes.items()):
                    counts[cause][side] = (counts[cause][side][0] + total,) * 2
        return counts


def run(seed, rises=None, drift=0.1):
    """`quiet`, or else `false alarm`, `wrong cause` or `found`, for the agent that comes first."""
    random = np.random.default_rng(seed)
    agents = {f"agent-{n}": Agent(random, drift, bool(rises) and n == 0) for n in range(AGENTS)}
    cause = agents["agent-0"].plant(random, random.uniform(*rises)) if rises else None
    series = {name: agent.series() for name, agent in agents.items()}
    first = compare(PERIOD, series, {}, AGENTS)[0]
    if first.failures.direction != "up":
        return "quiet"
    if cause is None or first.agent != "agent-0":
        return "false alarm"
    named = attribute(agents["agent-0"].causes(random)).named
    return "found" if named and named[0].cause == cause else "wrong cause"


def measure(runs, first_seed=0, **options):
    outcomes = Counter(run(first_seed + seed, **options) for seed in range(runs))
    return Counter({outcome: total / runs for outcome, total in outcomes.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0, help="that of the first run")
    args = parser.parse_args()
    results = {}
    for name, options in {
        "10 to 25 points planted": {"rises": (0.1, 0.25)},
        "nothing planted": {},
        "3 to 10 points planted": {"rises": (0.03, 0.1)},
        "nothing planted, twice the drift": {"drift": 0.2},
    }.items():
        results[name] = shares = measure(args.runs, args.seed, **options)
        print(f"{name}: {', '.join(f'{k} {v:.1%}' for k, v in shares.most_common())}", flush=True)
    planted, nothing, *_ = results.values()
    return planted["found"] < LEAST_FOUND or nothing["false alarm"] > MOST_FALSE


if __name__ == "__main__":
    sys.exit(main())
