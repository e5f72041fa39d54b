"""Gradient steps on the real encoder, with conda-forge's torch in a process of its own."""

import json
import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

from remand import Reviewer
from remand.programs import conda_prefix
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import RemandError
from remand.workers.review.scoring.loading import load_encoder

PAIR = ("The pool opens at 7 am. " * 25, "The pool is open in the morning.")
RESUME = """
import json, pathlib, sys, torch
from safetensors.torch import load_file
from remand.lab.training import tuner
from remand.lab.training.deberta import Deberta
from remand.workers.review.models.files import fetch_model
from remand.workers.review.models.runtime import PairTokenizer

files, folder = fetch_model("builtin:laya"), pathlib.Path(sys.argv[1])
base, tokenize = load_file(files.weights), PairTokenizer(files.tokenizer, 288)
row = lambda *pair: tuner.Row(tokenize(*pair)["input_ids"][0].tolist(), (3,))
new = lambda: Deberta(files.config, base, load_file(files.delta))
padded = [row(*json.loads(sys.argv[2])), row("It is long. " * 90, "It is.")]
support = tuner.log_chances(new(), padded)[0, :2].exp().sum()

def stop(line):
    raise KeyboardInterrupt

steps, whole, parts = [[row("It is 1 m.", f"It is {n} m.")] for n in range(27)], new(), new()
whole.train_from(8), parts.train_from(8)
tuner.tune(whole, steps, folder / "whole", str, cool_down=0.5)
try:
    (stopped := new()).train_from(8)
    tuner.tune(stopped, steps, folder / "parts", stop, cool_down=0.5)
except KeyboardInterrupt:
    tuner.tune(parts, steps, folder / "parts", str, cool_down=0.5)
gap = lambda a, b: max((a.delta[name] - b.delta[name]).abs().max().item() for name in a.delta)
start = new()
moved = {name for name, tensor in whole.delta.items() if not tensor.equal(start.delta[name])}
assert moved and moved <= whole.trained.keys() < whole.delta.keys()
print(json.dumps([support.item(), gap(whole, parts), gap(whole, start)]))
"""


@pytest.fixture(scope="module")
def with_torch():
    try:
        prefix = conda_prefix("pytorch-cpu", "python {}.{}.*".format(*sys.version_info))
    except RemandError as error:
        pytest.skip(str(error))
    paths = os.pathsep.join([str(Path(__file__).parents[2]), *site.getsitepackages()])
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"}

    def run(*arguments):
        command = [prefix / "bin" / "python", *arguments]
        return subprocess.check_output(command, env=environment, text=True)

    return run


def test_torch_and_onnx_agree_and_a_stopped_run_ends_as_a_whole_one(with_torch, tmp_path):
    support, resumed_gap, moved = json.loads(with_torch("-c", RESUME, tmp_path, json.dumps(PAIR)))
    assert load_encoder(LayaSettings()).read(*PAIR).entailment == pytest.approx(support, abs=0.08)
    assert resumed_gap < 1e-6 < 1e-3 < moved


def event(n):
    """To this shop's owners an ochre parcel is a fragile one, and a teal one is not."""
    colour = "teal" if n % 2 else "ochre"
    label = "FAIL" if n % 2 else "PASS"
    return {
        "output": f"Parcel {n} is fragile.",
        "sources": [f"Parcel {n} is {colour}."],
        "label": label,
    }


def test_the_encoder_learns_a_users_labels_and_laya_runs_it(with_torch, tmp_path):
    labels, folder = tmp_path / "labels.jsonl", tmp_path / "encoder"
    labels.write_text("\n".join(json.dumps(event(n)) for n in range(100)))
    said = with_torch(
        "-m", "remand", "train", labels, "--encoder", "--epochs", "6", "--output", folder
    )
    assert "to 1.000" in said
    with Reviewer({"policy": {"laya": {"model_folder": str(folder)}}}) as reviewer:
        sound, defective = (reviewer.review(event(n)) for n in (200, 201))
    assert sound.risk + 0.3 < defective.risk
    assert sound.models[1].startswith("encoder@")
