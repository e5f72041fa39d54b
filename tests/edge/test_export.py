"""Export, gate and back end, with a small random DeBERTa and stand-ins for Rockchip's software."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from remand.cli import main
from remand.edge import npu
from remand.edge.export import parity
from remand.edge.export.graph import MAX_TOKENS, input_names, npu_graph
from remand.edge.export.samples import built_in_samples
from remand.edge.manifest import Agreement, read_manifest
from remand.schemas.config.laya import LayaSettings
from remand.schemas.errors import ConfigError, RemandError
from remand.workers.review.models.files import fetch_model, onnx_file
from remand.workers.review.models.runtime import open_session
from remand.workers.review.reviewer import Reviewer

STAND_IN = Path(__file__).parent / "stand_in"
EVENT = {"output": "Bolt bought Acme last spring.", "sources": ["Acme bought Bolt in March."]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, real = tmp_path_factory.mktemp("model"), fetch_model(LayaSettings().model)
    random, smaller, tensors = np.random.default_rng(0), {384: 16, 1536: 32, 128100: 2000}, {}
    with safe_open(real.weights, "np") as stored:
        names = stored.keys()
        for name in names:
            shape = [smaller.get(size, size) for size in stored.get_slice(name).get_shape()]
            tensors[name] = random.normal(0, 0.5, shape).astype(np.float32)
    tensors["classifier.weight"] *= 8
    save_file(tensors, folder / "model.safetensors")
    shape = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
    base = json.loads(real.weights.with_name("config.json").read_text())
    (folder / "config.json").write_text(json.dumps(base | shape))
    words = sorted(set(re.findall(r"\w+", f"{built_in_samples()} {EVENT}")))
    vocabulary = {word: n for n, word in enumerate(["[PAD]", "[CLS]", "[SEP]", "[UNK]", *words])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture(autouse=True)
def own_cache(model, monkeypatch):
    monkeypatch.setenv("REMAND_CACHE_DIR", str(model.parent / "export-cache"))


@pytest.fixture(scope="module")
def export(model, tmp_path_factory):
    def run(*options, fault=""):
        folder = tmp_path_factory.mktemp("export")
        python, config = folder / "python", folder / "remand.yaml"
        python.write_text(f'#!/bin/sh\nPYTHONPATH="{STAND_IN}" exec "{sys.executable}" -P "$2"\n')
        python.chmod(0o755)
        config.write_text(json.dumps({"policy": {"laya": {"model_folder": str(model)}}}))
        output = folder / "out put" / "npu"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("remand.edge.export.build.toolkit_python", lambda: python)
            patch.setenv("STAND_IN_FAULT", fault)
            patch.setenv("REMAND_CACHE_DIR", str(model.parent / "export-cache"))
            arguments = [output, "--config", config, "--tokens", 64, "--limit", 40, *options]
            return main(["edge", "export", *map(str, arguments)]), output

    return run


@pytest.fixture(scope="module")
def exported(export):
    status, folder = export("--precision", "int8")
    assert status == 0
    return folder


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.syspath_prepend(STAND_IN)
    npu._on_board.cache_clear()


@pytest.mark.parametrize("tokens", [32, 256, MAX_TOKENS])
def test_the_fixed_length_graph_gives_the_cpu_graphs_logits(model, tmp_path, tokens):
    files = fetch_model(model)
    graph = npu_graph(files, tokens, tmp_path)
    fixed, free = open_session(graph), open_session(onnx_file(files, int8=False))
    names = input_names(graph)
    for length in (5, tokens - 3, tokens):
        ids = np.random.default_rng(length).integers(1, 2000, (1, length))
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        found = fixed(dict(zip(names, npu.padded(feed, names, tokens), strict=True)))
        np.testing.assert_allclose(found, free(feed), atol=2e-3)


def test_a_faithful_build_is_written_with_its_agreement(exported):
    gate = read_manifest(exported).agreement["fp32"]
    assert gate.events >= parity.FEWEST_EVENTS
    assert (gate.verdicts_differ, gate.routes_differ) == (0, 0)
    assert [path.name for path in exported.parent.iterdir()] == ["npu"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("wrong", "differ from onnxruntime's"),
        ("overflow", "overflows the NPU's registers"),
        ("build", "the toolkit's build returned -1"),
    ],
)
def test_a_bad_build_is_refused_and_leaves_nothing(export, capsys, fault, message):
    status, folder = export(fault=fault)
    assert status == 2
    assert message in capsys.readouterr().err
    assert not list(folder.parent.iterdir())


def test_samples_that_never_reach_the_encoder_prove_nothing(export, capsys, tmp_path):
    (tmp_path / "events.jsonl").write_text('{"output": "Hello there."}\n' * 100)
    assert export("--samples", tmp_path / "events.jsonl")[0] == 2
    assert "found 0" in capsys.readouterr().err


def test_the_gate_allows_three_in_a_hundred():
    assert [parity.passes(Agreement(100, n, 0, 0)) for n in (3, 4)] == [True, False]
    assert not parity.passes(Agreement(100, 0, 4, 0))


def test_the_back_end_reviews_from_the_exported_folder_alone(exported, model, board):
    def review(**laya):
        with Reviewer({"policy": {"laya": laya, "referee": {"graphs": {"parser": "none"}}}}) as r:
            return r.review(EVENT)

    on_npu = review(backend="rknn", rknn_model=str(exported), model="never/fetched")
    assert read_manifest(exported).name in on_npu.models
    assert on_npu.risk == pytest.approx(review(model_folder=str(model)).risk, abs=0.05)
    assert on_npu.risk != review(backend="lexical").risk


@pytest.mark.parametrize("outputs", [None, [np.array([[np.nan, 0, 0]])]])
def test_a_fault_of_the_npu_is_never_a_score(exported, outputs):
    class Faulty:
        def inference(self, inputs):
            return outputs

    encoder = npu.npu_encoder(exported, read_manifest(exported), Faulty())
    with pytest.raises(RemandError, match="no usable result"):
        encoder.read("a", "b")


def test_without_an_npu_the_message_names_the_cpu_back_end(exported, board, monkeypatch):
    settings = LayaSettings(backend="rknn", rknn_model=str(exported))
    monkeypatch.setattr("rknnlite.api.RKNNLite.init_runtime", lambda self, core_mask: -1)
    with pytest.raises(ConfigError, match=r"NPU did not start.*backend: onnx"):
        npu.load_encoder(settings)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with pytest.raises(ConfigError, match=r"x86_64 machine has none.*backend: onnx"):
        npu.load_encoder(settings)


def test_a_folder_that_is_missing_cut_short_or_too_new_is_named(exported, tmp_path):
    with pytest.raises(ConfigError, match="not a folder from `remand edge export`"):
        read_manifest(tmp_path)
    shutil.copy(exported / "manifest.json", tmp_path)
    (tmp_path / "model.rknn").write_bytes((exported / "model.rknn").read_bytes()[:1000])
    with pytest.raises(ConfigError, match="copy it again"):
        read_manifest(tmp_path)
    (tmp_path / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(ConfigError, match="later release"):
        read_manifest(tmp_path)
