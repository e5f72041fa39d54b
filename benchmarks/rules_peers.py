"""CPU for four plain checks, against Guardrails AI and NeMo Guardrails, on the same outputs.

python -m benchmarks.rules_peers [--env FOLDER]

The checks are non-empty, length, banned terms and valid JSON. The first run has pip install the
peers, some hundreds of MB, in an environment of their own. They run with their telemetry off and an
empty home folder.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import platformdirs

from benchmarks import rules_peer_paths
from remand.rules.engine import load_rules
from remand.schemas.event import Event

PEERS = (
    "guardrails-ai==0.11.0",
    "guardrails-ai-ban-list==0.1.0",
    "guardrails-ai-regex-match==0.1.0",
    "guardrails-ai-valid-json==0.1.0",
    "guardrails-ai-valid-length==0.1.0",
    "nemoguardrails==0.24.1",
)
TELEMETRY_OFF = {
    "OTEL_SDK_DISABLED": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "NEMO_GUARDRAILS_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
}
LEAST_GUARD_TIMES = 100
LEAST_FASTEST_PEER_TIMES = 5
MAX_CHARS = 1000
TERMS = ["acmecorp", "globex", "initech", "guaranteed", "jackpot", "lawsuit", "赌博", "保证收益"]
SENTENCE = "your order left our warehouse on time and should reach you within three working days"


def make_outputs(count):
    """JSON answers of about 400 characters. One in ten breaks one of the checks."""
    draw, words, outputs = random.Random(1), SENTENCE.split(), []
    for index in range(count):
        answer = " ".join(draw.choices(words, k=60))
        faults = {
            0: " ",
            10: json.dumps({"answer": answer * 4}),
            20: json.dumps({"answer": f"{answer} {draw.choice(TERMS)}"}, ensure_ascii=False),
            30: json.dumps({"answer": answer})[:-2],
        }
        outputs.append(faults.get(index % 40) or json.dumps({"answer": answer, "order": index}))
    return outputs


def remand_path(job, folder):
    checks = {
        "not_empty": {},
        "length": {"max": job["max_chars"]},
        "terms": {"terms": job["terms"]},
        "json": {},
    }
    listed = [{"id": name, "check": name, "with": settings} for name, settings in checks.items()]
    (folder / "rules.yaml").write_text(json.dumps({"rules": listed}))
    rules = load_rules([str(folder / "rules.yaml")])

    def accepts(text):
        return not rules.apply(Event(output=text)).rejected

    return rules_peer_paths.measure(accepts, job["outputs"], job["rounds"])


def peer_paths(job, folder, environment):
    python = environment / "bin" / "python"
    if not list(environment.glob("lib/*/site-packages/nemoguardrails")):
        print(f"Installing the peers in {environment}", file=sys.stderr)
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS], check=True)
    (folder / ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n")
    (folder / "job.json").write_text(json.dumps(job))
    run = subprocess.run(
        [python, "-P", rules_peer_paths.__file__, "job.json", "results.json"],
        env={"PATH": os.environ["PATH"], "HOME": str(folder), **TELEMETRY_OFF},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        sys.exit(f"The peers failed:\n{run.stderr[-3000:]}")
    return json.loads((folder / "results.json").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default_env = platformdirs.user_cache_path("remand") / "rule-peers"
    parser.add_argument("--env", type=Path, default=default_env, help="where the peers live")
    args = parser.parse_args()
    job = {"outputs": make_outputs(400), "terms": TERMS, "max_chars": MAX_CHARS, "rounds": 5}
    with tempfile.TemporaryDirectory() as folder:
        peers = peer_paths(job, Path(folder), args.env.absolute())
        ours_s, our_rulings = remand_path(job, Path(folder))

    print(f"{'':44}{'CPU µs':>8}{'ratio':>8}  same ruling")
    print(f"{'Remand':44}{ours_s * 1e6:8.1f}")
    for name, (seconds, rulings) in peers.items():
        same = sum(a == b for a, b in zip(rulings, our_rulings, strict=True))
        print(f"{name:44}{seconds * 1e6:8.1f}{seconds / ours_s:8.1f}  {same}/{len(rulings)}")
    guard = peers["Guardrails AI, Guard.validate"][0] / ours_s
    fastest = min(seconds for seconds, _ in peers.values()) / ours_s
    return int(guard < LEAST_GUARD_TIMES or fastest < LEAST_FASTEST_PEER_TIMES)


if __name__ == "__main__":
    sys.exit(main())
