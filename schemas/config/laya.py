"""Settings of Laya's scorer."""

from typing import Annotated, Literal

from msgspec import Meta

from remand.schemas.config.base import Count, FilePath, Settings, Share

DEFAULT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
Reads = Annotated[int, Meta(ge=0, le=1000)]


class LayaSettings(Settings):
    """Risk under `pass_below` passes, risk from `fail_above` fails, and the rest escalates.

    With no judge, an escalated event fails if its risk after a second look reaches `threshold`.
    `model` names a Hugging Face model, as in `owner/name@revision`, and `model_folder` a local one.
    `reads` and `referee_reads` cap the claims of one output that the encoder reads in each tier.
    An output of up to three claims gets twice as many.
    """

    backend: Literal["onnx", "rknn", "lexical", "none"] = "onnx"
    pass_below: Share = 0.27
    fail_above: Share = 0.58
    threshold: Share = 0.42
    model: Annotated[str, Meta(min_length=1)] = DEFAULT_MODEL
    model_folder: FilePath | None = None
    rknn_model: FilePath | None = None
    head: FilePath | None = None
    classifier: FilePath | None = None
    reads: Reads = 1
    referee_reads: Reads = 4
    window_tokens: Annotated[int, Meta(ge=16, le=8000)] = 96
    threads: Count = 1

    def __post_init__(self) -> None:
        if self.pass_below > self.fail_above:
            raise ValueError("pass_below must not exceed fail_above")
