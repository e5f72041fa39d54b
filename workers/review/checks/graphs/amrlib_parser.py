"""amrlib's sentence-to-graph models, which read English."""

from collections.abc import Sequence
from pathlib import Path

from remand.workers.review.checks.graphs.amr import read_penman
from remand.workers.review.checks.graphs.meaning import Meaning
from remand.workers.review.checks.graphs.parser import ParserUnavailable
from remand.workers.review.document.wording import HAN


class AmrlibParser:
    remote = False

    def __init__(self, model_dir: str) -> None:
        import amrlib

        self.name = f"amrlib:{Path(model_dir).name}"
        try:
            self._model = amrlib.load_stog_model(model_dir=model_dir)
        except (OSError, ValueError, ImportError) as error:
            raise ParserUnavailable(f"can't load {model_dir}: {error}") from error

    def parse(self, sentences: Sequence[str]) -> list[Meaning | None]:
        english = [sentence for sentence in sentences if not HAN.search(sentence)]
        graphs = self._model.parse_sents(english, add_metadata=False) if english else []
        parsed = dict(zip(english, graphs, strict=True))
        return [_read(parsed.get(sentence)) for sentence in sentences]


def _read(graph: str | None) -> Meaning | None:
    try:
        return read_penman(graph) if graph else None
    except ValueError:
        return None
