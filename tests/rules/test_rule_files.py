import json

import jsonschema_rs
import pytest
import yaml

from remand.cli import main
from remand.rules.engine import load_rules
from remand.rules.loading import PACKS
from remand.rules.rule_file import rule_file_schema
from remand.schemas.errors import ConfigError
from tests.support.rules import check, quotes, report_on, rules_from

PLAIN_FORM = """\
rules:
  - {id: heu_001, level: heuristic, condition: "len(output) > 500", action: send_to_model}
  - {id: hard_001, name: Not empty, level: hard, condition: "len(output.strip()) == 0", action: reject}
  - {id: hard_002, level: hard, condition: "not is_valid_json(output)", action: reject}
  - {id: biz_001, level: business, condition: "any(word in output for word in ['竞品A', 'Acme'])", action: flag_for_review}
"""  # noqa: E501
PLUGIN = """
from remand.rules.check import Check, Finding

class Shouting(Check):
    mode: str = "find"

    def find(self, subject):
        if self.mode == "crash":
            raise RuntimeError(subject.text)
        if self.mode == "invent":
            yield Finding("Somewhere.", "/output", 0, 999)
        for view in subject.views:
            if view.text.isupper():
                yield view.finding("It shouts.")
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="rules.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return write


def test_levels_order_the_rules_and_actions_set_the_report(write):
    rules = load_rules([write(PLAIN_FORM)])
    assert rules.ids == ["hard_001", "hard_002", "biz_001", "heu_001"]

    def outcome(text):
        report = report_on(rules, text)
        return report.triggered, report.rejected, report.flagged, report.send_to_model

    assert outcome("") == (["hard_001", "hard_002"], True, False, False)
    assert outcome('{"a": NaN}') == (["hard_002"], True, False, False)
    assert outcome('["竞品A"]') == (["biz_001"], False, True, False)
    assert outcome(json.dumps("a" * 600)) == (["heu_001"], False, False, True)
    assert outcome("{}") == ([], False, False, False)


def test_rules_apply_by_agent_and_stage():
    rules = rules_from({"id": "it", "condition": "True", "agents": "sql-*", "stages": ["input"]})
    assert rules.agent_patterns == ["sql-*"]
    asked = {"agent": "sql-1", "stage": "input", "query": "q", "output": "a"}
    events = (asked, asked | {"agent": "chat"}, asked | {"stage": "output"})
    assert [report_on(rules, event).rejected for event in events] == [True, False, False]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("conditon: output", r":3: unknown key `conditon`; did you mean `condition`\?"),
        ("condition: len(ouput) > 1", r":3: .*did you mean `output`\?"),
        ("condition: output.lowr()", r":3: .*did you mean `lower`\?"),
        ("condition: len(output", r":3: rule `a`, condition"),
        ("check: term", r":3: no check `term`; did you mean `terms`\?"),
        ("check: pii\n    action: rejct", r":4: .*did you mean `reject`\?"),
        ("check: pii\n    with:\n      kind: [card]", r":5: .*did you mean `kinds`\?"),
        ("check: length\n    with:\n      max: lots", r":5: `max`: Expected `int"),
        ("check: pattern\n    with: {pattern: '(?=a)'}", r":4: .*RE2 has no lookaround"),
        ("check: terms\n    with: {file: absent.txt}", r":4: .*absent.txt: No such file"),
        ("check: terms\n    with: {terms: [a, ' ']}", r":4: .*blank"),
        ("check: sql\n    with: {dialect: postgress}", r":4: .*postgres"),
        ("check: json\n    with: {schema: {type: banana}}", r":4: .*schema is not valid"),
        ("name: nothing to do", r":2: .*either a `condition`, or a `check`"),
        ("check: pii\n    check: sql", r":4: `check` is given twice"),
        ("check: pii\n  - {id: a, check: sql}", r":4: the id `a` is already used at .*:2"),
        ("check: pii\n\tlevel: hard", r":4: YAML allows no tab"),
    ],
)
def test_an_error_names_its_line_and_the_cure(write, rule, message):
    with pytest.raises(ConfigError, match=r"rules\.yaml" + message):
        load_rules([write(f"rules:\n  - id: a\n    {rule}\n")])


def test_every_fault_is_reported_at_once(write):
    with pytest.raises(ConfigError) as error:
        load_rules(["builtin:defualt", write("rules:\n- {id: a}\n- {check: sql}"), write("", "e")])
    assert len(str(error.value).splitlines()) == 4
    assert "did you mean `default`?" in str(error.value)


def test_a_packs_rule_is_changed_or_switched_off_by_its_id(write):
    own = """rules:
      - {id: python_code, action: flag_for_review, with: {allow: [numpy]}}
      - {id: empty_output, enabled: false}"""
    rules = load_rules([write(own), "builtin:default", "builtin:python"])
    assert report_on(rules, "").triggered == report_on(rules, "import numpy").triggered == []
    report = report_on(rules, "import scipy")
    assert (report.flagged, report.rejected) == (True, False)


def test_words_that_yaml_takes_for_other_types_stay_words(write):
    rules = load_rules([write("rules: [{id: 1, check: terms, with: {terms: [no, 007, 1.50]}}]")])
    assert quotes(rules, "No, 007 costs 1.50") == ["No", "007", "1.50"]


def test_a_schemas_keys_stay_words(write):
    rule = "{id: a, check: json, with: {schema: {properties: {on: {type: boolean}}}}}"
    assert quotes(load_rules([write(f"rules: [{rule}]")]), '{"on": "x"}') == ['"x"']


def test_the_fingerprint_follows_meaning_and_named_files(write):
    def fingerprint(*args, **options):
        return load_rules([write(*args, **options)]).fingerprint

    plain = fingerprint(PLAIN_FORM)
    assert fingerprint("# Ours\r\n" + PLAIN_FORM.replace("\n", "\r\n"), encoding="utf-16") == plain
    assert fingerprint(PLAIN_FORM, "other.yaml", "utf-8-sig") == plain
    assert fingerprint(PLAIN_FORM.replace("500", "501")) != plain

    terms = write("# Rivals\r\nacme\r\n\r\n", "terms.txt", "utf-8-sig")
    path = write("rules: [{id: a, check: terms, with: {file: terms.txt}}]")
    rules = load_rules([path])
    assert list(map(str, rules.files)) == [path, terms]
    assert quotes(rules, "Rivals: Acme") == ["Acme"]
    write("globex", "terms.txt")
    assert load_rules([path]).fingerprint != rules.fingerprint


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A package installed the way pip leaves it."""
    info = tmp_path / "house_checks-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: house-checks\nVersion: 1.0\n")
    points = "[remand.checks]\nshouting = house_checks:Shouting\nbroken = house_checks:Absent\n"
    (info / "entry_points.txt").write_text(points)
    (tmp_path / "house_checks.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    return info


def test_a_package_adds_a_check_and_its_release_counts(plugin):
    rules = check("shouting")
    assert [quotes(rules, text) for text in ("HELLO", "Hello")] == [["HELLO"], []]
    (plugin / "METADATA").write_text("Name: house-checks\nVersion: 1.1\n")
    assert check("shouting").fingerprint != rules.fingerprint
    with pytest.raises(ConfigError, match="fails to load"):
        check("broken")


@pytest.mark.parametrize("mode", ["crash", "invent"])
def test_a_faulty_check_is_undecided_and_the_rest_still_run(plugin, mode):
    faulty = {"id": "faulty", "check": "shouting", "with": {"mode": mode}}
    report = report_on(rules_from(faulty, {"id": "next", "condition": "True"}), "private words")
    assert (report.crashed, report.triggered) == (["faulty"], ["next"])
    assert "private" not in repr(report)


def test_the_schema_for_editors_agrees_with_the_loader():
    validator = jsonschema_rs.validator_for(rule_file_schema())
    for text in (PLAIN_FORM, *(path.read_text("utf-8") for path in PACKS.glob("*.yaml"))):
        validator.validate(yaml.safe_load(text))
    for rule in ({"conditon": "x"}, {"check": "terms", "with": {"term": []}}, {"level": "soft"}):
        assert not validator.is_valid({"rules": [{"id": "a"} | rule]})


def test_every_pack_passes_its_own_examples(capsys):
    packs = [f"builtin:{path.stem}" for path in PACKS.glob("*.yaml")]
    assert len(packs) == 6
    assert main(["rules", "test", *packs]) == 0
    assert "Without examples" not in capsys.readouterr().out


def test_rules_test_names_the_example_that_went_wrong(write, capsys):
    path = write("""rules:
      - id: short
        condition: len(output) > 3
        agents: [sms]
        examples:
          violates: [four, two]
          passes: [one, {agent: mail, output: lengthy}]
      - {id: untried, check: pii}""")
    assert main(["rules", "test", path]) == 1
    assert capsys.readouterr().out.splitlines() == [
        f"{path}:2: rule `short`, violates[1]: the rule found nothing",
        "Without examples: untried",
        "Examples: 3 right, 1 wrong.",
    ]


def test_an_empty_config_variable_means_the_defaults(monkeypatch, capsys):
    monkeypatch.setenv("REMAND_CONFIG", "")
    assert main(["rules", "check"]) == 0
    assert "empty_output" in capsys.readouterr().out


def test_rules_check_covers_every_policy_in_the_config(write, capsys):
    config = write("agents:\n  'sql-*': {rules: [builtin:sql, rules.yaml]}", "remand.yaml")
    write("rules: [{id: a, check: pii}]")
    assert main(["rules", "check", "--config", config]) == 0
    assert "sql_read_only" in capsys.readouterr().out
    write("rules:\n  - {id: a, check: pie}")
    assert main(["rules", "check", "--config", config]) == 1
    assert "rules.yaml:2: no check `pie`" in capsys.readouterr().err
