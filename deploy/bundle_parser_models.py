# ruff: noqa: INP001
"""A step of the Dockerfile: put the spaCy models among the installed packages.

A pod's cache folder starts empty, and without these models the referee aligns no graphs.
"""

import importlib.util
import shutil
import sysconfig
from pathlib import Path

from remand.workers.review.checks.graphs.spacy_models import MODELS, fetch_spacy_models, model_path

if importlib.util.find_spec("spacy"):
    fetch_spacy_models()
    for language, name in MODELS.items():
        shutil.copytree(model_path(language).parent, Path(sysconfig.get_path("purelib")) / name)
