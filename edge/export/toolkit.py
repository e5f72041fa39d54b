"""Rockchip's toolkit, in an environment of its own: its pins clash with ours."""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from remand.programs import conda_prefix
from remand.schemas.errors import RemandError
from remand.schemas.folders import cache_path
from remand.schemas.identity import digest
from remand.streams.local.children import start_child, stop_child

TOOLKIT = "rknn-toolkit2==2.5.0"
# The toolkit imports torch. PyPI's build would bring gigabytes of CUDA with it.
_BASE = ("pytorch-cpu=2.10", "python=3.11", "numpy=1.26.4", "nomkl")
_LIBRARIES = (
    *("numpy==1.26.4", "protobuf==4.25.4", "onnx==1.18.0", "onnxruntime==1.26.0", "setuptools<81"),
    *("psutil", "ruamel.yaml", "scipy", "tqdm", "opencv-python-headless", "fast-histogram"),
)
# The compiler logs this and goes on, and the simulator never runs the NPU's own instructions.
_OVERFLOW = b"bit width of field value exceeds the limit"


def toolkit_python() -> Path:
    """The environment's interpreter. The first call installs it into the cache folder."""
    if sys.platform != "linux":
        raise RemandError("Rockchip's toolkit runs only on Linux")
    folder = cache_path() / "programs" / f"rknn-{digest(TOOLKIT, _BASE, _LIBRARIES)[:8]}"
    python, complete = folder / "bin" / "python", folder / ".complete"
    base = conda_prefix(*_BASE) / "bin" / "python"
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            print(f"Installing {TOOLKIT}, which is under Rockchip's own licence.", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            install = (python, "-I", "-m", "pip", "install", "--quiet", "--no-compile")
            _run(base, "-I", "-m", "venv", "--system-site-packages", folder)
            _run(*install, *_LIBRARIES)
            _run(*install, "--no-deps", TOOLKIT)
            complete.touch()
    return python


def _run(*argv: str | Path) -> None:
    result = subprocess.run(argv, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RemandError(f"can't set up Rockchip's toolkit: {result.stderr.strip()[-1500:]}")


class Simulator:
    """Builds the job's model as it starts, and then stands in for the NPU."""

    def __init__(self, python: Path, job: dict[str, Any], scratch: Path) -> None:
        self._log = scratch / "toolkit.log"
        with self._log.open("wb") as sink:
            self._child = start_child(
                [python, "-I", Path(__file__).with_name("in_toolkit.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=sink,
                text=True,
                cwd=scratch,
            )
        try:
            self._ask(job)
            if _OVERFLOW in self._log.read_bytes():
                raise RemandError(
                    "a tensor of this model overflows the NPU's registers, which the simulator "
                    "can't check: try a smaller --tokens"
                )
        except BaseException:
            self.close()
            raise

    def inference(self, inputs: list[NDArray[np.int64]]) -> list[NDArray[Any]]:
        return [np.array(output, np.float32) for output in self._ask([x.tolist() for x in inputs])]

    def close(self) -> None:
        stop_child(self._child, grace_s=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, question: object) -> Any:
        assert self._child.stdin and self._child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(question), file=self._child.stdin, flush=True)
        if answer := self._child.stdout.readline():
            return json.loads(answer)
        ending = self._log.read_text(errors="replace")[-1500:]
        raise RemandError(f"Rockchip's toolkit failed. Its log ends:\n{ending}")
