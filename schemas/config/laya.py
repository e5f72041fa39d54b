"""Settings of Laya's scorer."""

from typing import Annotated, Literal

from msgspec import Meta

from remand.schemas.config.base import Count, FilePath, Settings, Share

DEFAULT_MODEL = "builtin:laya"
Reads = Annotated[int, Meta(ge=0, le=1000)]


class LayaSettings(Settings):
    """Risk under `pass_below` passes, risk from `fail_above` fails, and the rest escalates.

    With no judge, what is still between them after a second look is INCONCLUSIVE, unless a
    `threshold` is set: then it fails from that risk, and passes below it.
    `model` names a Hugging Face model, as in `owner/name@revision`, and `model_folder` a local one.
    `reads` and `referee_reads` cap the claims of one output that the encoder reads in each tier.
    An output of up to three claims gets twice as many, and `referee_reads` includes Laya's.
    `threads` is for each run of the encoder: more workers give more throughput than more threads.
    """

    backend: Literal["onnx", "rknn", "lexical", "none"] = "onnx"
    pass_below: Share = 0.25
    fail_above: Share = 0.55
    threshold: Share | None = None
    model: Annotated[str, Meta(min_length=1)] = DEFAULT_MODEL
    model_folder: FilePath | None = None
    rknn_model: FilePath | None = None
    head: FilePath | None = None
    classifier: FilePath | None = None
    reads: Reads = 2
    referee_reads: Reads = 4
    window_tokens: Annotated[int, Meta(ge=16, le=8000)] = 128
    threads: Count = 1

    def __post_init__(self) -> None:
        if self.pass_below > self.fail_above:
            raise ValueError("pass_below must not exceed fail_above")
