import msgspec

import remand
from remand.schemas.config.load import load_config, parse_config
from remand.streams.handler import Output
from remand.streams.send import send
from tests.support.loops import await_records
from tests.support.pipeline import await_verdicts, publish, workers
from tests.support.wait import wait_until

SOURCES = ["The museum opens at 9 am. Tickets cost 12 euros. 周一闭馆。"]
OUTPUTS = [
    "Tickets cost 12 euros.",
    "Tickets cost 21 euros.",
    "The museum opens at nine and has a lovely garden.",
    "It may be cheaper on Sundays, when tickets cost 12 euros.",
    "周一闭馆。",
    "周一正常开放。",
    "",
]


def test_the_workers_rule_as_the_reviewer_does(kafka_settings):
    config = parse_config(kafka_settings | {"policy": {"sampling": {"rate": 0.5}}})
    events = [{"id": str(n), "output": text, "sources": SOURCES} for n, text in enumerate(OUTPUTS)]
    events.append(
        {"id": "rivals", "candidates": [{"output": t} for t in OUTPUTS], "sources": SOURCES}
    )

    def rulings(verdicts):
        return {v.verdict_id: (v.verdict, v.reason, v.risk, v.tier, v.issues) for v in verdicts}

    with workers(config, "laya", "referee"):
        publish(config, *events)
        streamed = await_verdicts(config, len(events))
    with remand.Reviewer(config) as reviewer:
        assert rulings(streamed) == rulings(reviewer.review_all(events))
    assert {verdict.tier for verdict in streamed} == {"rules", "laya", "referee"}


def test_poison_records_become_dead_letters_between_good_ones(kafka_settings):
    config = parse_config(kafka_settings | {"policy": {"laya": {"backend": "none"}}})
    values = [b'{"output": "first"}', b"\xff\xfe\x00", None, b'{"output": "last"}']
    with workers(config, "laya"):
        send(config, [Output(config.topics.outputs, b"key", value) for value in values])
        verdicts = await_verdicts(config, 2)
        letters = await_records(config, config.topics.dead_letters, 2)
    assert sorted(verdict.origin.offset for verdict in verdicts) == [0, 3]
    assert all(v.event_id.endswith(f"-{v.origin.partition}-{v.origin.offset}") for v in verdicts)
    assert len({msgspec.json.decode(letter.value)["cause"] for letter in letters}) == 2


def test_a_running_worker_reloads_its_rules_and_counts_their_hits(kafka_settings, tmp_path):
    rules, path = tmp_path / "rules.yaml", tmp_path / "remand.yaml"
    rule = 'rules: [{id: %s, level: hard, condition: "%s"}]'
    rules.write_text(rule % ("old", "'apple' in output"))
    policy = {"laya": {"backend": "none"}, "rules": ["rules.yaml"]}
    path.write_bytes(msgspec.yaml.encode(kafka_settings | {"policy": policy}))
    config = load_config(path)
    with workers(config, "laya", path=path) as running:
        metric = running["laya"].registry.get_sample_value
        assert wait_until(lambda: metric("remand_rule_hits_total", {"rule": "old"}) == 0)
        rules.write_text(rule % ("new", "'pear' in output and 1 / (len(output) - 5) < 0"))
        wait_until(lambda: metric("remand_rule_hits_total", {"rule": "new"}) == 0)
        publish(config, {"id": "1", "output": "pear"}, {"id": "2", "output": "pears"})
        verdicts = {v.event_id: v.verdict for v in await_verdicts(config, 2)}
        assert verdicts == {"1": "FAIL", "2": "INCONCLUSIVE"}
        wait_until(lambda: metric("remand_rule_hits_total", {"rule": "new"}) == 1)
        wait_until(lambda: metric("remand_rule_errors_total", {"rule": "new"}) == 1)
