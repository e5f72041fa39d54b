from collections import Counter

import pytest
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import load_config, parse_config
from remand.schemas.errors import ConfigError
from remand.schemas.event import Event
from remand.workers.review.policies import Policies
from remand.workers.review.policies.patterns import PatternWatch

CONFIG = "policy: {laya: {backend: none}, rules: [rules.yaml]}\n"
NO_MODEL = {"laya": {"backend": "none"}}


def ban(word):
    return f"rules:\n  - {{id: ban, level: hard, condition: \"'{word}' in output\"}}\n"


def write(folder, rules, config=CONFIG):
    folder.mkdir(exist_ok=True)
    (folder / "rules.yaml").write_text(rules)
    (folder / "remand.yaml").write_text(config)
    return folder / "remand.yaml"


def open_policies(path, registry=None):
    return Policies(load_config(path), path, registry)


def rejects(policies, output):
    event = Event(output=output)
    return policies.choose(event).rules.apply(event).rejected


def settle(policies):
    policies.refresh()
    policies.refresh()


def version(**policy):
    return Policies(parse_config({"policy": NO_MODEL | policy})).named("a", "default").version


def test_a_changed_rule_file_takes_effect_once_it_holds_still(tmp_path):
    policies = open_policies(write(tmp_path, ban("apple")))
    before = policies.choose(Event()).version
    (tmp_path / "rules.yaml").write_text(ban("pear"))
    policies.refresh()
    assert rejects(policies, "apple")
    policies.refresh()
    assert rejects(policies, "pear")
    assert not rejects(policies, "apple")
    assert policies.choose(Event()).version != before


def test_a_swapped_configmap_link_reloads(tmp_path):
    write(tmp_path / "..v1", ban("apple"))
    (tmp_path / "..data").symlink_to("..v1")
    for name in ("remand.yaml", "rules.yaml"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    policies = open_policies(tmp_path / "remand.yaml")
    write(tmp_path / "..v2", ban("melon"), CONFIG + "agents: {a: {shadow: true}}")
    (tmp_path / "..new").symlink_to("..v2")
    (tmp_path / "..new").replace(tmp_path / "..data")
    settle(policies)
    assert rejects(policies, "melon")
    assert policies.choose(Event(agent="a")).settings.shadow


def test_a_bad_file_leaves_the_old_policy_and_says_so_once(tmp_path, caplog):
    registry = CollectorRegistry()
    policies = open_policies(write(tmp_path, ban("apple")), registry)
    (tmp_path / "remand.yaml").write_text(CONFIG.replace("rules.yaml", "later.yaml"))
    settle(policies)
    settle(policies)
    assert rejects(policies, "apple")
    assert registry.get_sample_value("remand_policy_reload_ok") == 0
    assert caplog.text.count("the old policy stays") == 1
    assert "later.yaml" in caplog.text

    (tmp_path / "later.yaml").write_text(ban("pear"))
    settle(policies)
    assert rejects(policies, "pear")
    assert registry.get_sample_value("remand_policy_reload_ok") == 1


def test_a_required_check_can_refuse_a_reload(tmp_path):
    def no_shadow(policy):
        if policy.shadow:
            raise ConfigError("not here")

    policies = open_policies(write(tmp_path, ban("apple")))
    policies.require(no_shadow)
    write(tmp_path, ban("pear"), CONFIG + "agents: {a: {shadow: true}}")
    settle(policies)
    assert rejects(policies, "apple")


def test_the_version_follows_content_and_not_place_or_secrets(tmp_path):
    one, other = (open_policies(write(tmp_path / name, ban("apple"))) for name in "ab")
    assert one.choose(Event()).version == other.choose(Event()).version

    def judged(**judge):
        base = {"kind": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "m", "api_key": "1"}
        return version(referee={"judges": [base | judge]})

    assert judged() == judged(api_key="2")
    others = [version(), judged(), judged(model="n"), version(laya={"backend": "lexical"})]
    assert len(set(others)) == 4


def test_a_rubric_line_is_versioned_whatever_its_name():
    def asking(question):
        return version(referee={"rubrics": {"output": {"budget": {"question": question}}}})

    assert asking("Is it within the user's budget?") != asking("Is a price given?")


def test_a_split_is_by_hash_and_keeps_a_conversation_in_one_arm():
    settings = {"policy": NO_MODEL, "policies": {"a": {}, "b": {}}, "split": {"a": 0.1, "b": 0.3}}
    policies = Policies(parse_config(settings))
    arms = Counter(policies.choose(Event(id=str(n))).name for n in range(5000))
    assert {name: count / 5000 for name, count in arms.items()} == pytest.approx(
        {"a": 0.1, "b": 0.3, "default": 0.6}, abs=0.02
    )
    assert (
        len({policies.choose(Event(id=str(n), conversation_id="c")).name for n in range(50)}) == 1
    )


def test_an_event_can_pin_only_an_allowed_policy():
    settings = {"policy": NO_MODEL, "policies": {"strict": {}, "lax": {}}, "pinnable": ["strict"]}
    policies = Policies(parse_config(settings))
    assert policies.choose(Event(policy="strict")).name == "strict"
    assert policies.choose(Event(policy="lax")).name == "default"


def test_a_policy_is_rolled_back_by_a_config_change(tmp_path):
    trial = CONFIG + "policies: {trial: {shadow: true}}\nsplit: {trial: 1}"
    policies = open_policies(write(tmp_path, ban("apple"), trial))
    assert policies.choose(Event(id="1")).name == "trial"
    write(tmp_path, ban("apple"))
    settle(policies)
    assert policies.choose(Event(id="1")).name == policies.named("a", "trial").name == "default"


def test_a_pattern_that_never_matches_gets_a_warning_and_a_zero(caplog):
    agents = {"suport-bot": {}, "sql-*": {}}
    watch = PatternWatch(Policies(parse_config({"policy": NO_MODEL, "agents": agents})))
    registry = CollectorRegistry()
    registry.register(watch)
    watch.warn()
    assert not caplog.text
    for agent in ("support-bot", "sql-1", "sql-2"):
        watch.count(agent)
    watch.warn()
    watch.warn()
    assert [record.message for record in caplog.records] == [
        "the agent pattern `suport-bot` has matched no event; "
        "the closest agent seen is `support-bot`"
    ]
    name = "remand_agent_pattern_matches_total"
    assert registry.get_sample_value(name, {"pattern": "suport-bot"}) == 0
    assert registry.get_sample_value(name, {"pattern": "sql-*"}) == 2
