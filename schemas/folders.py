"""Where Remand keeps what it downloads, and who may read its data."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs


def cache_path() -> Path:
    """The folder for programs and models. Deleting it costs only another download."""
    return Path(os.environ.get("REMAND_CACHE_DIR") or platformdirs.user_cache_path("remand"))


def private_folder(path: Path) -> None:
    """Create the folder, and those above it that are missing, for their owner alone."""
    for folder in (*reversed(path.parents), path):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)


def private_file(path: Path) -> Path:
    """Create the file for its owner alone, or close an existing one that all may read."""
    # An existing file isn't opened: closing it would drop this process's SQLite locks.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    close_to_others(path)
    return path


def close_to_others(path: Path) -> None:
    """What was shared with just a group stays so, as does a device or another user's file."""
    with suppress(FileNotFoundError, PermissionError):
        mode = path.stat().st_mode
        if mode & stat.S_IRWXO and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            path.chmod(mode & stat.S_IRWXU)
