"""Errors whose message is meant for the user."""

import importlib.util


class RemandError(Exception):
    """The command line prints this without a traceback, so the message names cause and cure."""


class ConfigError(RemandError):
    """A config or rule file that can't be used."""


class BadRecord(RemandError, ValueError):
    """A record that can't be read. The message never quotes reviewed text."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Unavailable(Exception):
    """Something that a worker needs is down. The record is retried, never dead-lettered."""


def require_extra(extra: str, module: str) -> None:
    """Fail with the name of the extra to install, unless `module` can be imported."""
    try:
        found = importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        found = False
    if not found:
        raise RemandError(
            f"{module} is not installed: install Remand with its `{extra}` extra, "
            f'as in pip install ".[{extra}]"'
        )
