"""Getting and finding the spaCy models that the default parser needs."""

import importlib.util
from pathlib import Path

from remand.programs import conda_prefix, installed_prefix
from remand.schemas.errors import require_extra

MODELS = {"en": "en_core_web_sm", "zh": "zh_core_web_sm"}
_SPECS = tuple(f"spacy-model-{name} 3.8.*" for name in MODELS.values())


def fetch_spacy_models() -> None:
    """Download the English and Chinese models (90 MB) into the cache folder, once."""
    require_extra("graph", "spacy")
    conda_prefix(*_SPECS, dependencies=False)


def missing_for_graphs(model_dir: str | None = None) -> str | None:
    """What the default parser lacks and how to get it, or None if it is ready."""
    if not all(importlib.util.find_spec(module) for module in ("spacy", "spacy_pkuseg")):
        return 'spaCy is not installed: pip install ".[graph]"'
    if lacking := [
        name for language, name in MODELS.items() if not model_path(language, model_dir)
    ]:
        cure = "put them in `graphs.model_dir`" if model_dir else "run `remand doctor --fetch`"
        return f"the spaCy models {' and '.join(lacking)} are missing: {cure}"
    return None


def model_path(language: str, model_dir: str | None = None) -> Path | None:
    """In `model_dir` if one is given. Else where pip put it, or else among the fetched ones."""
    name = MODELS[language]
    if model_dir:
        folder: Path | None = Path(model_dir)
    elif (package := importlib.util.find_spec(name)) and package.origin:
        folder = Path(package.origin).parent
    else:
        folder = installed_prefix(*_SPECS, dependencies=False)
    configs = sorted(folder.glob(f"**/{name}*/config.cfg")) if folder else []
    return configs[-1].parent if configs else None
