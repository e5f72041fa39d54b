"""What Laya learns from a judge's labels, from shuffled labels, and across devices.

python -m benchmarks.learning DATA_FOLDER [--set NAME] [--rows N] [--kafka ADDRESS]

The judge is a stand-in that knows the labels, and is called in this process. The lexical scorer
is used, whose head was not fitted on the default set. The first part runs Laya, the audit store
and the learner, with heads on Kafka. The others call the learner's functions directly.
"""

import argparse
import random
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.stats import mannwhitneyu

from remand.lab.fit.corpus import read_set
from remand.schemas.config.load import parse_config
from remand.schemas.escalation import Escalation
from remand.schemas.identity import fraction
from remand.schemas.learning import Round
from remand.schemas.verdict import JudgeCall
from remand.streams.local.kafka import LocalKafka
from remand.streams.topics import ensure_topics
from remand.workers.heads import read_heads
from remand.workers.learner.examples import Example, Table, fit, score
from remand.workers.learner.federation import make_update, next_round
from remand.workers.learner.learner import ROUNDS_PER_HEAD, Learner, setting_of
from remand.workers.learner.trial import compare, propose
from remand.workers.review.laya import Laya
from remand.workers.review.policies import Policies
from remand.workers.review.scoring.learned import as_vector, base_of, corrected
from remand.workers.review.verdicts import close_verdict, open_verdict
from remand.workers.store.store import AuditStore

AGENT = "bot"
STEP, MOST_LABELS = 250, 2000
DEVICES, DEVICE_LABELS, SHUFFLES = 8, 100, 40
# Naming a judge makes Laya route as it does with one. Nothing calls this address.
JUDGE = {"kind": "openai", "model": "none", "base_url": "http://127.0.0.1:9/v1", "api_key": "none"}


def examples_of(rows, policy):
    scored = ((score(row.event, policy), row) for row in rows)
    return [Example(found, row.fails, 1, row.group) for found, row in scored if found]


def judged(escalation, policy, fails):
    verdict = open_verdict(escalation.event, policy, None)
    verdict.tier, verdict.verdict = "referee", "FAIL" if fails else "PASS"
    verdict.judge_calls = [JudgeCall(judge="stand-in", result=verdict.verdict)]
    if escalation.is_sampled:
        verdict.sampling = replace(escalation.sampling, status="checked")
    close_verdict(verdict, escalation.event, policy, time.time())
    return replace(verdict, event=escalation.event)


def learning_curve(policies, rows, held_out):
    config, policy, laya = policies.config, policies.configured(AGENT), Laya(policies)
    base = base_of(policy.settings.laya, policy.scorer)
    shipped = setting_of(policy, base, [])
    print(f"On {len(held_out.fails)} held-out outputs, spot checks apart")
    print(f"{'labels':>7}{'missed':>9}{'false alarms':>14}{'judge calls':>13}  head")

    def show(labels):
        promoted = read_heads(config).choice(AGENT).heads
        policies.adopt({AGENT: promoted[-1]} if promoted else {})
        now = compare(held_out, shipped, setting_of(policy, base, promoted)).trial.after
        name = promoted[-1].version if promoted else "shipped"
        print(f"{labels:7}{now.missed:9.1%}{now.false_alarms:14.1%}{now.judge_calls:13.1%}  {name}")
        return now

    first = last = show(0)
    labels, waiting = 0, []
    with closing(AuditStore(config)) as store:
        learner = Learner(policies, store)
        for number, row in enumerate(rows, 1):
            outcome = laya.review(replace(row.event, id=str(number), agent=AGENT))
            if isinstance(outcome, Escalation) and (
                outcome.laya.reason == "uncertain" or outcome.is_sampled
            ):
                waiting.append(judged(outcome, policy, row.fails))
            if len(waiting) == STEP or (waiting and number == len(rows)):
                store.add(waiting)
                labels, waiting = labels + len(waiting), []
                assert learner.run_once()
                last = show(labels)
            if labels >= MOST_LABELS:
                break
    is_safe = last.missed <= first.missed and last.false_alarms <= first.false_alarms
    return is_safe and last.judge_calls <= 2 / 3 * first.judge_calls


def shuffled_labels(examples, shipped):
    offered = 0
    for seed in range(SHUFFLES):
        labels = random.Random(seed).sample([each.fails for each in examples], len(examples))
        shuffled = [e._replace(fails=fails) for e, fails in zip(examples, labels, strict=True)]
        offered += propose(shuffled, shipped, shipped)[1].objection is None
    print(f"With {len(examples)} shuffled labels, {offered} of {SHUFFLES} runs offer a head")
    return offered <= 0.05 * SHUFFLES


def federated(devices):
    state = Round(agent=AGENT, base="")
    for _ in range(ROUNDS_PER_HEAD):
        state = next_round(state, [make_update(own, state, "") for own in devices])
    return as_vector(state.weights)


def across_devices(examples, held_out):
    def measure(vector):
        risks, fails = corrected(held_out.inputs, vector).clip(1e-4, 1 - 1e-4), held_out.fails
        auc = mannwhitneyu(risks[fails], risks[~fails]).statistic / fails.sum() / (~fails).sum()
        return np.array([-np.log(np.where(fails, risks, 1 - risks)).mean(), auc])

    devices = [examples[n * DEVICE_LABELS :][:DEVICE_LABELS] for n in range(DEVICES)]
    inverted = [
        [each._replace(fails=each.fails != (n in (1, 5))) for each in own]
        for n, own in enumerate(devices)
    ]
    results = {
        "shipped": measure(as_vector({})),
        "a device's own, on average": np.mean([measure(fit(Table.of(d))) for d in devices], 0),
        "pooled labels": measure(fit(Table.of(examples))),
        "federated": measure(federated(devices)),
        "federated, two inverted": measure(federated(inverted)),
    }
    for name, (loss, auc) in results.items():
        print(f"  {name:28} log loss {loss:.3f}   AUC {auc:.3f}")
    shipped, own, pooled, together, poisoned = (loss for loss, _ in results.values())
    share = (shipped - together) / (shipped - pooled)
    print(f"Federating gets {share:.0%} of the gain of pooling")
    return together < min(shipped, own) and share >= 0.8 and poisoned <= shipped


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="factcheckgpt")
    parser.add_argument("--rows", type=int, help="use only this many of its rows")
    parser.add_argument("--kafka", help="a broker that is running, in place of a local one")
    args = parser.parse_args()
    rows = sorted(read_set(args.data, args.set), key=lambda row: fraction("order", row.group))
    rows = rows[: args.rows]
    traffic = [row for row in rows if fraction("held out", row.group) >= 0.25]
    rest = [row for row in rows if fraction("held out", row.group) < 0.25][:1000]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        address = args.kafka or stack.enter_context(LocalKafka(folder / "kafka")).address
        laya = {"rules": [], "laya": {"backend": "lexical"}, "referee": {"judges": [JUDGE]}}
        settings = {"kafka": {"bootstrap.servers": address}, "data_dir": str(folder)}
        settings |= {"topic_prefix": f"b{uuid.uuid4().hex[:8]}", "policy": laya}
        config = parse_config(settings | {"learning": {"auto_promote": True}})
        ensure_topics(config, names=config.topics.learning)
        policies = Policies(config)
        policy = policies.configured(AGENT)
        held_out = Table.of(examples_of(rest, policy))
        met = [learning_curve(policies, traffic, held_out)]
    # In the order of their tasks and sizes, so that each device has traffic of its own kind.
    some = traffic[: DEVICES * DEVICE_LABELS]
    some.sort(key=lambda row: (row.event.agent, sum(len(s.text) for s in row.event.sources)))
    examples = examples_of(some, policy)
    met.append(across_devices(examples, held_out))
    met.append(shuffled_labels(examples, setting_of(policy, "", [])))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
