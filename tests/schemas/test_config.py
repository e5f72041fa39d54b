import pytest

from remand.schemas.config.load import load_config, parse_config, policy_for
from remand.schemas.config.local_checks import GlossaryEntry
from remand.schemas.errors import ConfigError

JUDGE = {"kind": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "m", "api_key": "k"}


def load(tmp_path, text):
    path = tmp_path / "remand.yaml"
    path.write_text(text, "utf-8")
    return load_config(path)


def test_an_empty_file_and_empty_sections_give_the_defaults(tmp_path):
    assert load(tmp_path, "") == load(tmp_path, "policy:\nagents:\n") == load_config(None)


def test_paths_are_relative_to_the_file(tmp_path):
    config = load(
        tmp_path,
        "data_dir: data\npolicy: {rules: [builtin:default, a.yaml]}\n"
        "agents: {x: {rules: [b.yaml]}}",
    )
    assert config.data_path == tmp_path / "data"
    assert config.policy.rules == ("builtin:default", str(tmp_path / "a.yaml"))
    assert policy_for(config, "x").rules == (str(tmp_path / "b.yaml"),)


def test_the_first_matching_glob_merges_maps_and_replaces_lists():
    config = parse_config(
        {
            "policy": {"rules": ["builtin:pii"], "sampling": {"rate": 0.1, "max_rate": 0.9}},
            "agents": {
                "sql-*": {"rules": ["builtin:sql"], "sampling": {"rate": 0.2}},
                "*": {"shadow": True},
            },
        }
    )
    sql = policy_for(config, "sql-1")
    assert (sql.rules, sql.sampling.rate, sql.sampling.max_rate) == (("builtin:sql",), 0.2, 0.9)
    assert not sql.shadow
    assert policy_for(config, "support").shadow


def test_an_agents_settings_win_over_a_named_policy():
    config = parse_config(
        {
            "policies": {"trial": {"shadow": True, "sampling": {"rate": 0.3}}},
            "agents": {"a": {"sampling": {"rate": 0.4}}},
        }
    )
    assert policy_for(config, "b", "trial").sampling.rate == 0.3
    assert policy_for(config, "a", "trial").sampling.rate == 0.4
    assert policy_for(config, "a", "trial").shadow


def test_variables_are_filled_in_after_parsing(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", 'a: "b" # {c}')
    monkeypatch.setenv("RATE", "0.25")
    monkeypatch.setenv("BACKEND", "none")
    config = load(
        tmp_path,
        'kafka: {sasl.password: "${SECRET}", client.id: "$${SECRET}"}\n'
        'policy: {sampling: {rate: "${RATE}"}, laya: {backend: "${BACKEND}"}}',
    )
    assert config.kafka == {"sasl.password": 'a: "b" # {c}', "client.id": "${SECRET}"}
    assert (config.policy.sampling.rate, config.policy.laya.backend) == (0.25, "none")


def test_addresses_from_the_environment_yield_to_the_file(monkeypatch):
    monkeypatch.setenv("REMAND_BOOTSTRAP_SERVERS", "127.0.0.1:1")
    assert parse_config({}).kafka == {"bootstrap.servers": "127.0.0.1:1"}
    own = {"bootstrap.servers": "127.0.0.1:2"}
    assert parse_config({"kafka": own}).kafka == own
    assert parse_config({"kafka": {"metadata.broker.list": "127.0.0.1:2"}}).kafka == own


def test_the_high_stakes_preset_judges_everything():
    config = parse_config(
        {"policy": {"referee": {"judges": [JUDGE]}}, "agents": {"med": {"preset": "high_stakes"}}}
    )
    assert policy_for(config, "med").judge_all
    assert not policy_for(config, "chat").judge_all


def test_text_that_yaml_takes_for_another_type_stays_as_typed(tmp_path):
    config = load(
        tmp_path,
        """
        kafka: {sasl.password: 012345, linger.ms: 5, enable.idempotence: yes}
        policies: {2: {laya: {backend: Lexical}}}
        split: {2: 0.1}
        pinnable: [2]
        agents:
          007: {referee: {glossary: [{term: NO, synonyms: [1.50]}]}}
        """,
    )
    assert config.kafka == {"sasl.password": "012345", "linger.ms": 5, "enable.idempotence": True}
    assert (config.split, config.pinnable) == ({"2": 0.1}, ("2",))
    policy = policy_for(config, "007", "2")
    assert policy.laya.backend == "lexical"
    assert policy.referee.glossary == (GlossaryEntry(term="NO", synonyms=("1.50",)),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kafka:\n  client.id: a\n  sasl.password:\n", ":3: a value is missing"),
        ("version:\u00a01\ntopic_prefix: a\n", ":2: .*line 1 has a no-break space"),
    ],
)
def test_a_fault_that_is_hard_to_see_gets_its_line(tmp_path, text, message):
    with pytest.raises(ConfigError, match=f"remand.yaml{message}"):
        load(tmp_path, text)


def test_a_misspelt_name_gets_its_place_and_the_nearest_right_one(tmp_path):
    with pytest.raises(ConfigError, match=r"remand\.yaml:4: .*`bakend`; did you mean `backend`"):
        load(tmp_path, "agents:\n  a:\n    laya:\n      bakend: none")
    with pytest.raises(ConfigError, match=r"policy\.laya\.backend: .*did you mean `lexical`"):
        parse_config({"policy": {"laya": {"backend": "lexicl"}}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy: {referee: {timeout_s: 010}}", "policy.referee.timeout_s"),
        ("policy: {rules: builtin:pii}", "policy.rules"),
        ("agents: {a: {referee: {judges: }}}", "referee.judges"),
        ("input: {fields: {output: /a~b}}", "not a JSON Pointer"),
        ("policy: {sampling: {rate: 5}}", "policy.sampling.rate"),
        ("agents: {a: {sampling: {rate: -1}}}", "agents `a`.*sampling.rate"),
        ("redis_url: ${REMAND_NO_SUCH_VARIABLE}", "REMAND_NO_SUCH_VARIABLE is not set"),
        ("- a list", "expected a map"),
        ("version: 2", "version"),
        ("split: {trial: 0.1}", "names `trial`"),
        ("policies: {a: {}, b: {}}\nsplit: {a: 0.6, b: 0.6}", "more than 1"),
        ("policy: {preset: high_stakes}", "needs a judge"),
        ("policy: {correction: {max_attempts: 3}}", "max_attempts"),
        ("input: {topics: ['^remand\\..*']}", "remand.verdicts, so Remand would review its own"),
        ("input: {topics: [remand.corrections]}", "would review its own"),
        ("input: {topics: ['^(']}", "not a pattern"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(ConfigError, match=f"remand.yaml: .*{message}"):
        load(tmp_path, text)


def test_a_rule_written_into_the_config_is_sent_to_a_file_of_its_own(tmp_path):
    with pytest.raises(ConfigError, match=r"yaml:4: expected a path: put this in a file"):
        load(tmp_path, "agents:\n  bot:\n    rules:\n      - {id: mine, check: not_empty}")
