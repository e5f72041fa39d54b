"""The default parser: graphs in AMR's style, built from spaCy's dependency parse."""

import re
import threading
from collections.abc import Sequence
from functools import cache

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from remand.workers.review.checks.graphs.chinese import DOMAIN_TERMS, WHOLE_WORDS, ChineseReading
from remand.workers.review.checks.graphs.english import EnglishReading
from remand.workers.review.checks.graphs.meaning import Meaning
from remand.workers.review.checks.graphs.parser import ParserUnavailable
from remand.workers.review.checks.graphs.spacy_models import model_path
from remand.workers.review.document.wording import HAN, phrase_pattern

# Every referee in the process shares the pipelines, and a memory zone is not safe across threads.
_PARSING = threading.Lock()


class SpacyParser:
    """A language's model is loaded when a sentence in that language first comes."""

    name = "spacy-dependencies@3.8"
    remote = False

    def __init__(self, lexicon: Sequence[str] = (), model_dir: str | None = None) -> None:
        self._terms = {*DOMAIN_TERMS, *lexicon}
        self._lexicon = phrase_pattern([*WHOLE_WORDS, *self._terms])
        self._model_dir = model_dir

    def parse(self, sentences: Sequence[str]) -> list[Meaning | None]:
        # One at a time, so that a parse can't depend on what shared its batch.
        with _PARSING:
            return [self._parse(" ".join(sentence.split())) for sentence in sentences]

    def _parse(self, sentence: str) -> Meaning:
        is_chinese = bool(HAN.search(sentence))
        pipeline = _load("zh" if is_chinese else "en", self._model_dir)
        # The pipeline would otherwise keep every new word that it is ever shown.
        with pipeline.memory_zone():
            if is_chinese:
                doc = pipeline(self._segment(pipeline, sentence))
                return ChineseReading(doc, self._terms).meaning
            terms = [found.span() for found in self._lexicon.finditer(sentence)]
            return EnglishReading(pipeline(sentence), terms).meaning

    def _segment(self, pipeline: Language, sentence: str) -> Doc:
        """Cuts Chinese into words, of which each term of the lexicon is one."""
        words = []
        for position, piece in enumerate(self._lexicon.split(re.sub(r"(?<![a-z]) ", "", sentence))):
            words += [piece] if position % 2 else [t.text for t in pipeline.tokenizer(piece)]
        return Doc(pipeline.vocab, words, spaces=[False] * len(words))


@cache
def _load(language: str, model_dir: str | None) -> Language:
    path = model_path(language, model_dir)
    if path is None:
        raise ParserUnavailable(f"no spaCy model for {language}")
    try:
        pipeline = spacy.load(path, exclude=["ner", "senter"])
    except (OSError, ValueError) as error:
        raise ParserUnavailable(f"can't load {path}: {error}") from error
    # Tables that load on first use must not do so inside a memory zone.
    pipeline("It was read." if language == "en" else "已读。")
    return pipeline
