"""Keep the demo's records, so that they can be looked at in the console."""

import os
import shlex
import shutil
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from remand.schemas.config.load import load_config
from remand.schemas.config.root import Config
from remand.schemas.feedback import Correction
from remand.schemas.folders import private_file, private_folder
from remand.schemas.verdict import Verdict
from remand.schemas.wire import decode_record
from remand.streams.scan import scan
from remand.workers.store.originals import Originals
from remand.workers.store.store import AuditStore


def keep_results(config: Config, settings: dict[str, Any]) -> str:
    """Replaces those of the last demo, while the broker still runs. Says how to see them."""
    verdicts = [decode_record(r.value, Verdict) for r in scan(config, config.topics.verdicts)]
    steps = [decode_record(r.value, Correction) for r in scan(config, config.topics.corrections)]
    Originals(config).attach(verdicts)
    folder = Config().data_path / "demo"
    private_folder(folder)
    for old in folder.glob("remand.db*"):
        old.unlink(missing_ok=True)
    own = {name: value for name, value in settings.items() if name != "kafka"}
    path = private_file(folder / "remand.yaml")
    path.write_bytes(msgspec.yaml.encode(own | {"data_dir": str(folder)}))
    with closing(AuditStore(load_config(path))) as store:
        store.add([*verdicts, *steps])
    # A free port, like the demo's own: the usual one may be taken, or be wanted for the tutorial.
    command = shlex.join([_program(), "up", "--port", "0", "--config", str(path)])
    return f"To see these results in the console, open the address that this prints:\n\n  {command}"


def _program() -> str:
    """After `make demo`, the command is in a virtual environment that is not on the PATH."""
    beside_python = Path(sys.executable).with_name("remand")
    if shutil.which("remand") == str(beside_python) or not beside_python.exists():
        return "remand"
    return min(os.path.relpath(beside_python), str(beside_python), key=len)
