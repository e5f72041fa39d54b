"""Transformer models on onnxruntime: fetching, converting and running them."""
