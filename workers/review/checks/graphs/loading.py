"""Which parser a policy uses. Each is loaded once, when the first sentence needs it."""

import importlib.util
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from remand.schemas.config.local_checks import GraphSettings
from remand.workers.review.checks.graphs.spacy_models import missing_for_graphs

if TYPE_CHECKING:
    from remand.workers.review.checks.graphs.parser import Parser

_loaded: dict[GraphSettings, "Parser"] = {}


def parser_problem(settings: GraphSettings) -> str | None:
    """Why the parser can't be used, with the cure. This loads nothing."""
    if settings in _loaded:  # Searching the disk for models takes milliseconds.
        return None
    if settings.parser in ("auto", "spacy"):
        return missing_for_graphs(settings.model_dir)
    if settings.parser == "amrlib":
        if not importlib.util.find_spec("amrlib"):
            return "amrlib is not installed: pip install amrlib torch transformers"
        if not Path(settings.model_dir or "").is_dir():
            return f"there is no amrlib model in {settings.model_dir}"
    return None


def load_parser(settings: GraphSettings) -> "Parser":
    if settings not in _loaded:
        _loaded[settings] = _load(settings)
    return _loaded[settings]


def _load(settings: GraphSettings) -> "Parser":
    if settings.parser == "chat":
        from remand.workers.review.checks.graphs.chat_parser import ChatParser

        return ChatParser(settings)
    if settings.parser == "amrlib":
        return _load_amrlib(settings.model_dir or "")
    from remand.workers.review.checks.graphs.spacy_parser import SpacyParser

    return SpacyParser(settings.lexicon, settings.model_dir)


@cache
def _load_amrlib(model_dir: str) -> "Parser":
    from remand.workers.review.checks.graphs.amrlib_parser import AmrlibParser

    return AmrlibParser(model_dir)
