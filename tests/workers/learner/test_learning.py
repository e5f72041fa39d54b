"""The learner, the command and the workers, on Kafka."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

import remand
from remand.cli import main
from remand.integrations.gate import Gate
from remand.schemas.verdict import Sampling
from remand.streams.handler import Output
from remand.streams.send import send
from remand.streams.topics import ensure_topics
from remand.workers.heads import Heads, read_heads
from remand.workers.learner.examples import score
from remand.workers.learner.labels import Labels
from remand.workers.learner.learner import Learner
from remand.workers.review.policies import Policies
from remand.workers.store.store import AuditStore
from tests.support import audit
from tests.support.learning import LEXICAL, answer, strict_head
from tests.support.pipeline import workers
from tests.support.wait import wait_until


def judged(n, fails, wordy=None, **fields):
    event = answer(n, fails if wordy is None else wordy)
    return audit.judged(n, "FAIL" if fails else "PASS", agent="bot", event=event, **fields)


def judged_now(numbers, inverted=False):
    return [judged(n, bool(n % 2) != inverted, wordy=bool(n % 2), age_s=-1) for n in numbers]


def open_site(folder, **settings):
    path, config = audit.write_config(folder, policy=LEXICAL, **settings)
    return SimpleNamespace(path=path, config=config, store=AuditStore(config))


def test_labels_are_weighted_people_outrank_judges_and_laya_teaches_nothing(tmp_path):
    site = open_site(tmp_path)
    own = [audit.failed(n, agent="bot", event=answer(n, True), age_s=5) for n in range(10, 40)]
    picked = audit.passed(3, agent="bot", event=answer(3, False), age_s=8)
    overruled = judged(1, True, age_s=10)
    records = [overruled, judged(2, False, sampling=Sampling(0.05, status="checked"), age_s=9)]
    records += [picked, audit.label(picked, "FAIL"), audit.label(overruled, "PASS"), *own]
    records += [audit.label(verdict, "FAIL") for verdict in own[:10]]
    # A check overruled the judge here, and the last is a repeat of the content of another.
    records += [judged(4, True, verdict="PASS"), judged(1, True, verdict_id="again")]
    policy = Policies(site.config).configured("bot")
    with closing(site.store) as store:
        store.add(records)
        found = Labels(site.config, store).examples("bot", "b", lambda e: score(e, policy))
    expected = [(False, 1), (False, 20), (True, 1), *[(True, 3)] * 10]
    assert [(each.fails, round(each.weight)) for each in found] == expected


def test_a_head_is_offered_promoted_and_rolled_back_without_a_restart(
    tmp_path, kafka_settings, capsys
):
    learning = {"min_labels": 50, "interval_s": 0.5, "refresh_s": 0.3}
    site = open_site(tmp_path, **kafka_settings, learning=learning)
    config, numbers = site.config, iter(range(1000, 9000))

    def heads(*words):
        return main(["heads", *words, "--config", site.path]), *capsys.readouterr()

    def review():
        event = answer(next(numbers), wordy=True)
        audit.publish(config, event)
        return wait_until(lambda: site.store.latest(event.id))

    with closing(site.store), workers(config, "laya", "referee", "audit"):
        # The topics of learning don't exist yet.
        plain = review()
        assert plain.verdict == "PASS" and "No head" in heads()[1]
        site.store.add(judged_now(range(110)))
        with workers(config, "learner") as running:
            (head,) = wait_until(lambda: read_heads(config).of("bot"), interval_s=0.3)
            registry = running["learner"].registry
            wait_until(lambda: registry.get_sample_value("remand_learner_overdue_seconds") == 0)
        assert (head.trial.before.missed, head.trial.after.missed) == (1, 0)
        assert review().policy_version == plain.policy_version
        assert "candidate" in (listed := heads()[1]) and "100.0% to 0.0%" in listed

        send(config, [Output(config.topics.heads, b"stray", b"not a head")])
        assert heads("promote", "bot", "unknown")[0] == 2
        assert "in force" in heads("promote", "bot", head.version)[1]
        learned = wait_until(lambda: (v := review()).policy_version != plain.policy_version and v)
        assert learned.policy_version == f"{plain.policy_version}+{head.version}"
        assert learned.verdict != "PASS"

        assert "under the configured head" in heads("rollback", "bot")[1]
        wait_until(lambda: review().policy_version == plain.policy_version)
        assert "no learned head in force" in heads("rollback", "bot")[2]


@pytest.mark.parametrize("by_a_person", [False, True])
def test_an_automatic_promotion_that_turns_out_worse_is_rolled_back(
    tmp_path, kafka_settings, by_a_person
):
    learning = {"min_labels": 50, "auto_promote": True}
    site = open_site(tmp_path, **kafka_settings, learning=learning)
    ensure_topics(site.config, names=site.config.topics.learning)
    policies = Policies(site.config)
    with closing(site.store) as store:
        store.add(judged(n, bool(n % 2), age_s=200 - n) for n in range(110))
        # The second is a restart, which must not offer the same again.
        assert Learner(policies, store).run_once() and Learner(policies, store).run_once()
        heads = read_heads(site.config)
        (head,) = heads.of("bot")
        assert heads.in_force() == {"bot": head}
        if by_a_person:
            heads.promote("bot", head.version, "a person")

        time.sleep(0.01)
        store.add(judged_now(range(200, 260), inverted=True))
        assert Learner(policies, store).run_once()
    promoted = read_heads(site.config).choice("bot").heads
    assert promoted[:1] == ([head] if by_a_person else [])


def test_the_gate_and_reviewer_use_the_heads_of_the_broker_that_is_named(tmp_path, kafka_settings):
    path, config = audit.write_config(
        tmp_path, policy=LEXICAL, learning={"refresh_s": 0.2}, **kafka_settings
    )
    ensure_topics(config, names=config.topics.learning)
    heads, event = Heads(config), answer(0, False)
    heads.publish(strict_head(Policies(config)))
    heads.promote("bot", "strict", "a person")
    with remand.Reviewer(path) as reviewer, Gate(path, deadline_s=100) as gate:

        def outcomes():
            return {reviewer.review(event).verdict, gate.check(event).verdict.verdict}

        wait_until(lambda: outcomes() == {"FAIL"})
        heads.roll_back("bot", "a person")
        wait_until(lambda: outcomes() == {"PASS"})


def test_a_reviewer_whose_config_names_no_broker_asks_none(monkeypatch):
    asked = []
    monkeypatch.setattr(Heads, "refresh", asked.append)
    with remand.Reviewer({"policy": LEXICAL}) as reviewer:
        assert reviewer.review(answer(0, False)).verdict == "PASS"
    assert asked == []
