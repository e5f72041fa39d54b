"""Follow changes to the config file, and to the files that it names."""

import logging
import threading
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec
from prometheus_client import CollectorRegistry, Gauge

from remand.schemas.config.load import load_config
from remand.schemas.config.root import Config
from remand.schemas.errors import RemandError

_RELOADED = ("policy", "agents", "policies", "split", "pinnable")

log = logging.getLogger(__name__)


class ConfigWatch:
    """`config` is the last one that loaded.

    `install` puts a config in force and returns the files that it read. If it raises, the old
    config stays.
    """

    def __init__(
        self,
        config: Config,
        path: Path | None,
        registry: CollectorRegistry | None = None,
        install: Callable[[Config], Collection[Path]] = lambda config: (),
    ) -> None:
        self.config = config
        self._path = path
        self._install = install
        self._files = install(config)
        self._loaded = self._seen = self._stamps()
        self._failure: str | None = None
        Gauge(
            "remand_policy_reload_ok", "0 while a changed file fails to load", registry=registry
        ).set_function(lambda: self._failure is None)

    def watch(self, stop: threading.Event, interval_s: float = 1.0) -> None:
        """Call `refresh` on a thread until `stop` is set."""

        def poll() -> None:
            while not stop.wait(interval_s):
                self.refresh()

        threading.Thread(target=poll, name="remand-reload", daemon=True).start()

    def refresh(self) -> None:
        """Reload once a change has held still for two calls, so a half-saved file isn't read."""
        stamps, earlier = self._stamps(), self._seen
        self._seen = stamps
        # After a failure the cure may lie in a file that the old config doesn't name.
        if stamps != earlier or (stamps == self._loaded and self._failure is None):
            return
        try:
            config = self._reread()
            self._files = self._install(config)
        except Exception as error:
            if self._failure != str(error):
                unexpected = not isinstance(error, RemandError)
                log.error("reload failed, so the old policy stays: %s", error, exc_info=unexpected)
            self._failure = str(error)
        else:
            self.config, self._failure = config, None
            self._loaded = {path: stamps.get(path, now) for path, now in self._stamps().items()}

    def _reread(self) -> Config:
        if self._path is None:
            return self.config
        fresh = load_config(self._path)
        config = msgspec.structs.replace(self.config, **{k: getattr(fresh, k) for k in _RELOADED})
        if config != fresh and self._failure is None:
            log.warning("only %s are reloaded; the rest needs a restart", ", ".join(_RELOADED))
        return config

    def _stamps(self) -> dict[Path, tuple[int, int, int] | None]:
        return {path: _stamp(path) for path in (*self._files, self._path) if path}


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """Follows links, so that swapping one counts as a change."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
