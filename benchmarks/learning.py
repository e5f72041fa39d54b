"""What Laya learns from a judge's labels, across devices, and from shuffled labels.

python -m benchmarks.learning DATA_FOLDER [--seed N] [--shuffles N] [--kafka ADDRESS]

The traffic is the replies in those runs of SGD's development split that use a service which its
training split lacks, with planted defects. A quarter of the conversations is held out. The default
model reviews the rest through real Kafka, and the judge is a stand-in that knows the labels.

To save time, far more passes get a spot check than by default, the encoder's readings are kept on
disk, and an output that several agents or devices hold is scored once.
"""

import argparse
import gzip
import json
import random
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import numpy as np
from msgspec.structs import replace
from prometheus_client import CollectorRegistry
from scipy.stats import mannwhitneyu
from sqlalchemy import func, select

from remand.edge.learning import DeviceLearning
from remand.lab.fit.corpus import turn_row
from remand.lab.fit.readings import remembering_encoder
from remand.lab.turns.runs import read_turns
from remand.lab.turns.sampling import sample_turns
from remand.schemas.config.load import parse_config
from remand.schemas.identity import fraction
from remand.schemas.verdict import JudgeCall
from remand.streams.local.kafka import LocalKafka
from remand.streams.topics import ensure_topics
from remand.workers.heads import read_heads
from remand.workers.learner.examples import Example, Table, score
from remand.workers.learner.fitting import SHIPPED_DEFECT_SHARE, fit
from remand.workers.learner.learner import Agent, Learner
from remand.workers.learner.trial import figures
from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.judges.request import PanelResult
from remand.workers.review.policies import Policies
from remand.workers.review.scoring import loading
from remand.workers.review.scoring.learned import as_vector, base_of, corrected
from remand.workers.store.store import AuditStore, read_verdict
from remand.workers.store.tables import verdicts
from tests.support.pipeline import publish, workers
from tests.support.wait import wait_until

AGENT = "bot"
DEFECTS = ("new_value", "other_record", "wrong_name", "false_success", "action_not_taken")
DEFECT_SHARE, HELD_OUT_DEFECTS = 0.08, 350
LABELS, BATCH, SPOT_CHECKS = 2000, 320, 0.6
DEVICES, DEVICE_LABELS, INVERTED = 8, 100, (1, 5)
SHUFFLED_LABELS = 600
LEAST_SAVED, LEAST_OF_POOLING = 0.15, 0.5
REFRESH_S, PATIENCE_S = 1, 900
# Naming a judge makes Laya route as it does with one. Nothing calls this address.
JUDGE = {"kind": "openai", "model": "none", "base_url": "http://127.0.0.1:9/v1", "api_key": "none"}


def read_traffic(folder, seed):
    """The traffic, by conversation in a seeded order; the held-out rows; each run's service."""

    def services(name):
        with gzip.open(folder / f"{name}.jsonl.gz") as lines:
            return {run["group"]: set(run["services"]) for run in map(json.loads, lines)}

    def with_defects(turns, count):
        planted = sample_turns(turns, dict.fromkeys(DEFECTS, round(count / len(DEFECTS))))
        order = sorted(
            [*turns, *planted], key=lambda t: (fraction(f"order {seed}", t.group), len(t.messages))
        )
        return [
            row._replace(event=replace(row.event, id=f"{row.group}/{n}", agent=AGENT))
            for n, row in enumerate(map(turn_row, order))
        ]

    seen, used = set().union(*services("runs_sgd.train").values()), services("runs_sgd.dev")
    turns = [t for t in read_turns(folder, "runs_sgd.dev") if used[t.group] - seen and not t.calls]
    traffic = [t for t in turns if fraction(f"held out {seed}", t.group) >= 0.25]
    held_out = [t for t in turns if fraction(f"held out {seed}", t.group) < 0.25]
    return (
        with_defects(traffic, len(traffic) * DEFECT_SHARE / (1 - DEFECT_SHARE)),
        with_defects(held_out, HELD_OUT_DEFECTS),
        {group: min(own - seen, default="") for group, own in used.items()},
    )


def scoring_once():
    known = {}

    def scored(event, policy):
        if event.id not in known:
            known[event.id] = score(event, policy)
        return known[event.id]

    return scored


def table_of(rows, policy, scored=score):
    found = ((scored(row.event, policy), row) for row in rows)
    return Table.of([Example(own, row.fails, group=row.group) for own, row in found if own])


def weighted(table, defect_share):
    own = table.fails.mean()
    return table._replace(
        weights=np.where(table.fails, defect_share / own, (1 - defect_share) / (1 - own))
    )


def await_stored(store, count):
    def stored():
        with store.transaction() as connection:
            return connection.scalar(select(func.count()).select_from(verdicts))

    wait_until(lambda: stored() >= count, PATIENCE_S, interval_s=0.5)


def learning_curve(config, store, agent, traffic, held_out):
    defective, asked = {row.event.id: row.fails for row in traffic}, Counter()

    async def ask(self, settings, request):
        asked["spot checks" if request.spot_check else "in doubt"] += 1
        fails = defective[request.event.id]
        outcome = "FAIL" if fails else "PASS"
        calls = [JudgeCall(judge="stand-in", result=outcome)]
        return PanelResult(verdict=outcome, reason="stand_in", risk=float(fails), calls=calls)

    def show(sent_on=""):
        promoted = read_heads(config).choice(AGENT).heads
        now = figures(held_out, agent.setting(promoted))
        name = promoted[-1].version if promoted else "shipped"
        shares = f"{now.missed:9.1%}{now.false_alarms:14.2%}{now.judge_calls:13.1%}"
        print(f"{asked.total():7}{shares}  {name:10}{sent_on}", flush=True)
        return now

    print(
        f"On {(~held_out.fails).sum()} sound and {held_out.fails.sum()} defective held-out replies,"
        f" weighted to {DEFECT_SHARE:.0%} defects. Spot checks are not counted as judge calls.\n"
        f"{'labels':>7}{'missed':>9}{'false alarms':>14}{'judge calls':>13}  {'head':10}"
        "judge calls in the batch before"
    )
    learner, sent = Learner(Policies(config), store), 0
    first = last = show()
    with mock.patch.object(JudgePool, "ask", ask), workers(config, "laya", "referee", "audit"):
        while asked.total() < LABELS and sent < len(traffic):
            batch, before = traffic[sent : sent + BATCH], asked["in doubt"]
            publish(config, *(row.event for row in batch))
            await_stored(store, sent := sent + len(batch))
            assert learner.run_once()
            last = show(f"{(asked['in doubt'] - before) / len(batch):.1%}")
            time.sleep(REFRESH_S)
    saved = 1 - last.judge_calls / first.judge_calls
    print(f"After {sent} outputs, judge calls have fallen by {saved:.0%}")
    return (
        saved >= LEAST_SAVED
        and last.missed <= first.missed
        and last.false_alarms <= first.false_alarms
    )


def federate(settings, fleets):
    """Each fleet's head, once its devices and the learner have run their rounds on Kafka."""
    config = parse_config(settings)
    ensure_topics(config, names=config.topics.learning)
    with ExitStack() as stack:
        learner = Learner(Policies(config), stack.enter_context(closing(AuditStore(config))))
        for n in range(DEVICES):
            folder = config.data_path / f"device-{n}"
            (folder / "edge").mkdir(parents=True)
            own = settings | {"data_dir": str(folder), "edge": {"keep_text_on_device": True}}
            device = DeviceLearning(Policies(parse_config(own)), folder.name)
            for name, devices in fleets.items():
                for row in devices[n]:
                    device.add_label(replace(row.event, agent=name), row.fails)
            stack.enter_context(device.follow())

        def offered():
            assert learner.run_once()
            found = list(map(read_heads(config).of, fleets))
            return all(found) and [as_vector(heads[-1].weights) for heads in found]

        return wait_until(offered, PATIENCE_S, interval_s=REFRESH_S / 2)


def across_devices(settings, agent, traffic, held_out, seed):
    """`traffic` is in the order of its services, so that each device has its own."""

    def measure(vector):
        risks, fails = corrected(held_out.inputs, vector).clip(1e-4, 1 - 1e-4), held_out.fails
        loss = np.average(-np.log(np.where(fails, risks, 1 - risks)), weights=held_out.weights)
        wins = mannwhitneyu(risks[fails], risks[~fails]).statistic
        return np.array([loss, wins / fails.sum() / (~fails).sum()])

    def fitted(rows):
        return measure(fit(table_of(rows, agent.policy, scored)))

    chance, size, scored = random.Random(seed), len(traffic) // DEVICES, scoring_once()
    devices = [chance.sample(traffic[n * size :][:size], DEVICE_LABELS) for n in range(DEVICES)]
    inverted = [
        [row._replace(fails=row.fails != (n in INVERTED)) for row in own]
        for n, own in enumerate(devices)
    ]
    with mock.patch("remand.edge.learning.score", scored):
        heads = federate(settings, {"honest": devices, "inverted": inverted})
    results = {
        "shipped": measure(as_vector({})),
        "a device's own, on average": np.mean([fitted(own) for own in devices], 0),
        "pooled labels": fitted([row for own in devices for row in own]),
        "federated": measure(heads[0]),
        "federated, two inverted": measure(heads[1]),
    }
    print(f"{DEVICES} devices. Defects are weighted as the shipped model expects them.")
    for name, (loss, auc) in results.items():
        print(f"  {name:28} log loss {loss:.3f}   AUC {auc:.3f}")
    shipped, own, pooled, together, poisoned = (loss for loss, _ in results.values())
    share = (shipped - together) / (shipped - pooled)
    print(f"Federating gets {share:.0%} of the gain of pooling", flush=True)
    return together < min(shipped, own) and share >= LEAST_OF_POOLING and poisoned <= shipped


def shuffled_labels(config, judged, runs):
    """Each run is an agent with the same judged outputs, and the judge's words in a new order."""
    registry = CollectorRegistry()
    ensure_topics(config, names=config.topics.learning)
    with closing(AuditStore(config)) as store:
        with workers(config, "audit"):
            for run in range(runs):
                words = random.Random(run).sample(judged, len(judged))
                copies = (
                    replace(
                        own,
                        agent=f"shuffled-{run}",
                        verdict_id=f"{run}-{own.verdict_id}",
                        verdict=other.verdict,
                        judge_calls=other.judge_calls,
                    )
                    for own, other in zip(judged, words, strict=True)
                )
                publish(config, *copies, topic=config.topics.verdicts)
            await_stored(store, runs * len(judged))
        assert Learner(Policies(config), store, registry).run_once()
    refused = registry.get_sample_value("remand_learner_results_total", {"result": "refused"})
    offered = len(read_heads(config).agents())
    print(f"Of {runs} runs with {len(judged)} shuffled labels, {offered} offer a head,", end=" ")
    print(f"and {refused:.0f} test one and refuse it")
    return refused >= 0.95 * runs


def judged_verdicts(store, traffic):
    """All the defects are among them, so that each run has enough to test a head."""
    events, v = {row.event.id: row.event for row in traffic}, verdicts.c
    bodies = select(v.body).where(v.basis == "judge").order_by(v.verdict, v.at)
    with store.transaction() as connection:
        found = map(read_verdict, connection.scalars(bodies.limit(SHUFFLED_LABELS)))
        return [replace(own, event=own.event or events[own.event_id]) for own in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="chooses what is held out")
    parser.add_argument("--shuffles", type=int, default=20)
    parser.add_argument("--kafka", help="a broker that is running, in place of a local one")
    args = parser.parse_args()
    traffic, rest, service_of = read_traffic(args.data, args.seed)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = args.kafka or stack.enter_context(LocalKafka(folder / "kafka")).address
        stack.enter_context(mock.patch.object(loading, "load_encoder", remembering_encoder))
        stack.enter_context(mock.patch("remand.workers.learner.learner.score", scoring_once()))

        def new_settings():
            name = f"b{uuid.uuid4().hex[:8]}"
            return {
                "kafka": {"bootstrap.servers": address},
                "topic_prefix": name,
                "data_dir": str(folder / name),
                "cache": {"enabled": False},
                "policy": {"sampling": {"rate": SPOT_CHECKS}, "referee": {"judges": [JUDGE]}},
                "learning": {"auto_promote": True, "min_devices": DEVICES, "refresh_s": REFRESH_S},
            }

        config = parse_config(new_settings())
        ensure_topics(config, names=config.topics.learning)
        policy = Policies(config).configured(AGENT)
        agent = Agent(AGENT, policy, base_of(policy.settings.laya, policy.scorer))
        held_out = table_of(rest, policy)
        with closing(AuditStore(config)) as store:
            met = [learning_curve(config, store, agent, traffic, weighted(held_out, DEFECT_SHARE))]
            judged = judged_verdicts(store, traffic)
        by_service = sorted(traffic, key=lambda row: service_of[row.group])
        held_out = weighted(held_out, SHIPPED_DEFECT_SHARE)
        met.append(across_devices(new_settings(), agent, by_service, held_out, args.seed))
        met.append(shuffled_labels(parse_config(new_settings()), judged, args.shuffles))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
