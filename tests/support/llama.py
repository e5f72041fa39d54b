"""A small real chat model on llama.cpp's server."""

import json
import subprocess
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from remand.programs import conda_prefix
from remand.schemas.folders import cache_path
from remand.streams.local.children import await_ready, free_port, start_child, stop_child

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def fetch():
    """The server's program and the model as GGUF, both kept in the cache folder."""
    program = conda_prefix("llama.cpp * cpu*") / "bin" / "llama-server"
    model = cache_path() / "test-models" / f"{Path(MODEL).name}-q8.gguf"
    if not model.exists():
        from huggingface_hub import snapshot_download

        model.parent.mkdir(parents=True, exist_ok=True)
        partial = model.with_suffix(".partial")
        _convert(Path(snapshot_download(MODEL, allow_patterns=_FILES)), partial)
        partial.rename(model)
    return program, model


@contextmanager
def llama_server(program, model, log):
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1".split()
    with log.open("w") as output:
        argv = [program, "--model", model, *options]
        child = start_child(argv, stdout=output, stderr=subprocess.STDOUT)
    try:
        await_ready("llama-server", child, lambda: _answers(port), log)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        stop_child(child, grace_s=5)


def _answers(port):
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
    except OSError:
        return False
    return True


def _convert(folder, target):
    """llama.cpp's own converter needs torch, and a Llama needs little more than new names."""
    import gguf
    from safetensors import deserialize

    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    control = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in deserialize((folder / "model.safetensors").read_bytes()):
        # bfloat16 is the upper half of a float32.
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = bits.view(np.float32).reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):
            # Rotary pairs are neighbours in llama.cpp, and half a head apart on Hugging Face.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        renamed = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(renamed, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
