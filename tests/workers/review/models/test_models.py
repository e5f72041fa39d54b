import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import ConfigError, RemandError
from remand.schemas.event import Event, Source
from remand.workers.review.document.document import Document
from remand.workers.review.models.files import fetch_model, onnx_file
from remand.workers.review.models.runtime import PairTokenizer, open_session
from remand.workers.review.scoring.head import DEFAULT_HEAD
from remand.workers.review.scoring.loading import load_encoder, load_scorer, model_files
from tests.support.tiny_models import write_bert
from tests.support.wait import free_port

# The default model's logits in PyTorch, in fp32. The long pair reaches the far position buckets.
REFERENCE = [
    (
        "Returns are taken for 30 days.",
        "You have a month to return it.",
        [3.15, -3.73, -5.01, 0.48, -3.01],
    ),
    ("The pool is 25 m long. " * 24, "The pool is heated.", [-0.4, -0.56, 0.06, -0.23, -3.76]),
]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REMAND_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_converted_default_model_agrees_with_pytorch():
    files = model_files(LayaSettings())
    tokenize, run = PairTokenizer(files.tokenizer, 256), open_session(onnx_file(files))
    for premise, hypothesis, logits in REFERENCE:
        assert run(tokenize(premise, hypothesis))[0] == pytest.approx(logits, abs=0.35)
    separator = tokenize("", "")["input_ids"][0, -1]
    assert (tokenize("a [SEP] b", "c")["input_ids"] == separator).sum() == 2


@pytest.mark.parametrize(
    ("labels", "per_token"),
    [(["entailment", "neutral", "contradiction"], False), (["LABEL_0", "LABEL_1"], True)],
)
def test_a_model_with_its_own_onnx_file_plugs_in(tmp_path, empty_cache, labels, per_token):
    folder = write_bert(tmp_path / "mine", labels, "heated", per_token)
    shutil.copy(onnx_file(fetch_model(folder), int8=False), folder / "model.onnx")
    (folder / "model.safetensors").unlink()
    settings = LayaSettings(model_folder=str(folder))
    encoder, scorer = load_encoder(settings), load_scorer(settings)
    assert encoder.read("the pool is long", "the pool is long").entailment > 0.4
    assert encoder.read("the pool is long", "the pool is heated").entailment < 0.1
    if per_token:
        assert encoder.read("the pool is heated", "the pool is long").entailment > 0.9
    seen = scorer.rescore(
        Document(Event(output="The pool is heated.", sources=[Source("The pool is long.")]))
    )
    assert seen.claims[0].read
    assert seen.risk > settings.fail_above
    assert scorer.models[1].startswith("mine@")


def test_padding_changes_nothing_and_a_graph_is_built_once(tmp_path, empty_cache):
    files = fetch_model(write_bert(tmp_path / "mine", ["entailment", "other"], "heated"))
    path = onnx_file(files, int8=False)
    built = path.stat().st_mtime_ns
    assert onnx_file(files, int8=False).stat().st_mtime_ns == built
    run, feed = open_session(path), PairTokenizer(files.tokenizer, 64)("the pool", "is heated")
    padded = {name: np.pad(values, ((0, 0), (0, 40))) for name, values in feed.items()}
    assert run(padded) == pytest.approx(run(feed), abs=1e-4)


def test_an_unusable_model_folder_is_explained(tmp_path, empty_cache):
    with pytest.raises(RemandError, match=r"has no config\.json.*backend: lexical"):
        load_scorer(LayaSettings(model_folder=str(tmp_path)))
    folder = write_bert(tmp_path / "mine", ["negative", "positive"], "heated")
    with pytest.raises(RemandError, match="none of them is `entailment`"):
        load_scorer(LayaSettings(model_folder=str(folder))).warm_up()
    (folder / "model.onnx").write_text("not a graph")
    with pytest.raises(RemandError, match="can't be loaded as ONNX"):
        load_scorer(LayaSettings(model_folder=str(folder))).warm_up()


def test_a_model_that_cannot_be_fetched_names_the_lexical_backend(tmp_path, empty_cache):
    events = tmp_path / "events.jsonl"
    events.write_text(json.dumps({"output": "The pool is big.", "sources": ["The pool is large."]}))
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
    offline["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    without_waits = (
        "import time; time.sleep = lambda _: None; import remand.cli as c; exit(c.main())"
    )
    command = [sys.executable, "-c", without_waits, "review", str(events)]
    result = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "backend: lexical" in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stderr.count("[Retry 1/") == 1


@pytest.mark.parametrize(
    "change", [{"format": 3}, {"lexical": {"features": ["unheard_of"], "weights": {}}}]
)
def test_a_head_from_another_release_is_refused(tmp_path, change):
    head = tmp_path / "head.json"
    head.write_text(json.dumps(json.loads(DEFAULT_HEAD.read_bytes()) | change))
    with pytest.raises(ConfigError, match="not a head that this Remand can read"):
        load_scorer(LayaSettings(backend="lexical", head=str(head)))


def test_scoring_imports_nothing_that_only_fitting_needs():
    script = (
        "import sys; from remand.workers.review.scoring.loading import *\n"
        "from remand.schemas.event import Event, Source\n"
        "from remand.workers.review.document.document import Document\n"
        "document = Document(Event(output='Up.', sources=[Source('No.')]))\n"
        "load_scorer(LayaSettings(backend='lexical')).score(document)\n"
        "print({'scipy', 'torch', 'onnx', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
