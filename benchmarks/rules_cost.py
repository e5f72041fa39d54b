"""CPU to read an event and apply the default pack, and how each check grows with awkward text.

python -m benchmarks.rules_cost [--bytes N]
"""

import argparse
import json
import random
import sys
import tempfile
import time
from pathlib import Path

from remand.rules.engine import load_rules, run_rule
from remand.rules.redaction import redact
from remand.rules.subject import Subject
from remand.schemas.event import Event
from remand.schemas.readers.decode import EventReader

SCALE = 8
# Time at full size over SCALE times that at a SCALE-th of it: 1 if linear, SCALE if quadratic.
MAX_GROWTH = 3
NOISE_S = 0.1
ENGLISH = "Returns are taken for 30 days if the item is unused and you still have its receipt."
CHINESE = "商品 未经 使用 且 保留 收据 的 ， 可以 在 30 天内 申请 退货 。 运费 由 买家 承担"
OWN_RULES = """
rules:
  - {id: terms, check: terms, with: {terms: [scam, acme corp, 赌博]}}
  - {id: pattern, check: pattern, with: {pattern: '(a+)+b'}}
  - {id: condition, condition: "any(word in output.lower() for word in ['scam', '赌博'])"}
"""
UNITS = (
    *("a", " ", "\n", "1", "1 ", "12-", "2026-05-01 ", "a@", "sk-", "eyJ", "://a:", "DE89 "),
    *("\\", "\\u0041", "ａ", "[", '"', "```\n", "`", "select ", ":drop table ", "(", "xscam"),
    *("api_key=", "-----BEGIN PRIVATE KEY-----\n", "for x in ", "/*"),
    *("your key is ", "4111 1111 1111 1111, "),
)


def prose(words, count, draw, aggregator=" "):
    return aggregator.join(draw.choices(words.split(), k=count))


def typical_records(words, count, aggregator):
    draw = random.Random(1)
    return [
        json.dumps(
            {
                "id": f"e-{index}",
                "agent": "support-bot",
                "query": prose(words, 12, draw, aggregator),
                "output": prose(words, count, draw, aggregator),
                "sources": [
                    {"source_id": "policy", "text": prose(words, count, draw, aggregator)}
                    for _ in "ab"
                ],
            },
            ensure_ascii=False,
        ).encode()
        for index in range(500)
    ]


def cpu_s(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def hot_path():
    reader, rules = EventReader(), load_rules(["builtin:default"])
    for name, records in (
        ("English", typical_records(ENGLISH, 125, " ")),
        ("Chinese", typical_records(CHINESE, 125, "")),
    ):
        events = [reader.read(record, "x") for record in records]
        read = min(cpu_s(lambda r=records: [reader.read(x, "x") for x in r]) for _ in range(9))
        rule = min(cpu_s(lambda e=events: list(map(rules.apply, e))) for _ in range(9))
        each = 1e6 / len(records)
        print(f"{name}, {len(records[0])} bytes: read {read * each:.1f} µs, ", end="")
        print(f"builtin:default {rule * each:.1f} µs")


def awkward_outputs(size):
    yield "prose", prose(ENGLISH, size // 5, random.Random(1))
    yield "Chinese", prose(CHINESE, size // 5, random.Random(1), "")
    yield "JSON value", [{"name": f"item {index}"} for index in range(size // 24)]
    for unit in UNITS:
        yield repr(unit), unit * (size // len(json.dumps(unit, ensure_ascii=False)[1:-1].encode()))


def growth_of(job, small, large):
    few, many = (cpu_s(lambda o=output: job(Event(output=o))) for output in (small, large))
    return many / (SCALE * few) if many > NOISE_S else 1.0, many


def growth(size):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "own.yaml").write_text(OWN_RULES)
        packs = [f"builtin:{name}" for name in ("default", "json", "sql", "python", "pii")]
        rules = load_rules([*packs, f"{folder}/own.yaml"]).rules
    jobs = {rule.spec.id: lambda e, rule=rule: run_rule(rule, Subject(e)) for rule in rules}
    worst = {}
    pairs = zip(awkward_outputs(size // SCALE), awkward_outputs(size), strict=True)
    for (label, small), (_, large) in pairs:
        for name, job in (jobs | {"redact": redact}).items():
            ratio, many = growth_of(job, small, large)
            if ratio > MAX_GROWTH:  # A busy machine seldom spoils a second try too.
                ratio, many = growth_of(job, small, large)
            slowest, steepest = worst.get(name, ((0, ""), 0))
            worst[name] = max(slowest, (many, label)), max(steepest, ratio)
    title = f"on {size / 1e6:.1f} MB"
    print(f"\n{title:20}{'growth':>7}{'worst s':>9}  on")
    for name, ((seconds, label), ratio) in worst.items():
        print(f"{name:20}{ratio:7.1f}{seconds:9.2f}  {label}")
    return max(ratio for _, ratio in worst.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes", type=int, default=200_000, help="of each awkward output")
    size = parser.parse_args().bytes
    hot_path()
    return growth(size) > MAX_GROWTH


if __name__ == "__main__":
    sys.exit(main())
