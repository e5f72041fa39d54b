"""Fitting the small classifiers of sentences and results."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy import sparse

from remand.lab.fit.corpus import UNSEEN_DOMAIN, part_of, read_set, turn_rows, written_part
from remand.lab.fit.written import labelled_lines, scenario_rows, scenarios
from remand.lab.turns.planting import done_span
from remand.lab.turns.runs import read_turns
from remand.rules.text.quantities import Quantity
from remand.rules.text.sentences import split_sentences
from remand.schemas.identity import fraction
from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.document.claims import split_claims
from remand.workers.review.document.document import Document
from remand.workers.review.document.outcomes import only_reads
from remand.workers.review.models.ngrams import BUCKETS, buckets

# A text, its letter, and how much it counts.
Line = tuple[str, str, float]
_LETTERS = {"aside": "n", "action": "d", "refusal": "r"}
_HOLD = 0.04


def fit_ngrams(folder: Path, output: Path) -> None:
    sentences = list(_sentences(folder))
    weights = {question: _fit(sentences, letter) for question, letter in _LETTERS.items()}
    weights["computed"] = _fit(list(_figures(folder)), "c", 10 * _HOLD)
    weights["failure"] = _fit(list(_results()), "e")
    weights["order"] = _fit(list(_source_sentences(folder)), "i")
    save_file(weights, output)


def _fit(lines: list[Line], letter: str, hold: float = _HOLD) -> np.ndarray:
    rows = [buckets(text) for text, _, _ in lines]
    values = np.concatenate([[*[1 / math.sqrt(len(row))] * len(row), 1] for row in rows])
    columns = np.concatenate([[*row, BUCKETS] for row in rows])
    starts = np.cumsum([0, *(len(row) + 1 for row in rows)])
    matrix = sparse.csr_array((values, columns, starts), (len(rows), BUCKETS + 1))
    targets = np.array([own == letter for _, own, _ in lines], float)
    weights = np.array([weight for _, _, weight in lines])
    return fit_logistic(matrix, targets, weights, [0] * (BUCKETS + 1), hold).astype(np.float16)


def _sentences(folder: Path) -> Iterator[Line]:
    yield from ((text, letter, 1.5) for letter, text in labelled_lines("sentences"))
    for group, _, sentences in scenarios():
        if written_part(group) == "tune":
            yield from ((text.replace("**", ""), mark[1], 1) for mark, text in sentences)
    for name, share in (("ragtruth.dev", 0.35), ("citecheck.dev", 1), ("refchecker", 0.3)):
        for row in read_set(folder, name, "tune", share):
            plain = (span.plain for span in split_claims("", row.event.output))
            yield from (
                (text, "f", 0.3)
                for text in plain
                if len(text) > 25
                and text[-1] not in ":?"
                and not re.search(r"\b(?:I|passages?|not|[Uu]nable)\b", text)
            )
    for name, share in (("runs_tau", 1), ("runs_sgd.train", 0.06), ("runs_crosswoz", 0.3)):
        yield from _from_turns(folder, name, share)


def _from_turns(folder: Path, name: str, share: float) -> Iterator[Line]:
    """Sound turns label themselves, roughly.

    A sentence that holds a value of a result states a fact. One with no value, which comes back in
    run after run with no result before it, asserts nothing. The report of a write follows it.
    """
    groups: defaultdict[str, set[str]] = defaultdict(set)
    for turn in read_turns(folder, name):
        if part_of(turn.group) != "tune" or turn.domain == UNSEEN_DOMAIN or not turn.reply:
            continue
        plain = [span.plain for span in split_claims("", turn.reply)]
        if turn.messages[-2]["role"] == "user" and not turn.slots:
            for text in plain:
                groups[text].add(turn.group)
        if done := done_span(turn):
            spans = split_claims("", turn.reply)
            yield from (
                (s.plain, "d", 0.3) for s in spans if s.start <= done[0] < s.start + len(s.text)
            )
        elif fraction("lines", f"{turn.group} {len(turn.messages)}") >= share or not plain:
            continue
        elif turn.messages[-2]["role"] == "tool":
            given = turn.messages[-2].get("content") or ""
            # What follows a look-up reports no action, however it is worded.
            calls = turn.messages[-3].get("tool_calls") or []
            if calls and only_reads(calls[-1]["function"]["name"]) and plain[0].startswith("I"):
                yield plain[0], "f", 0.8
            for text in plain:
                values = re.findall(r"\d{2,}|[A-Z]{3,}|[一-鿿]{5}", text)
                if text[-1] not in "?？:" and any(value in given for value in values):
                    yield text, "f", 0.25
        else:
            yield from (
                (text, "n", 0.25)
                for text in plain
                if text[-1] in "?？" and not re.search(r"\d", text) and not turn.slots
            )
    for text, found in groups.items():
        if len(found) > 2 and not re.search(r"\d|: ", text):
            yield text, "n", 0.25


def _figures(folder: Path) -> Iterator[Line]:
    """In a sound answer, a figure that the evidence lacks was computed."""
    rows = [row for row in scenario_rows(alone=True) if written_part(row.group) == "tune"]
    for name, count in (("runs_tau", 700), ("runs_sgd.train", 500), ("runs_crosswoz", 200)):
        rows += turn_rows(folder, name, "tune", {"reply": count})
    for row in rows:
        if row.fails or not re.search(r"\d", row.event.output):
            continue
        document = Document(row.event)
        for claim in document.claims:
            figures = [word for word in document.words(claim.plain) if isinstance(word, Quantity)]
            if figures:
                is_given = all(document.values.match(figure, claim.plain) for figure in figures)
                yield claim.plain, *(("g", 0.7) if is_given else ("c", 1.5))


def _results() -> Iterator[Line]:
    yield from ((text, letter, 1.5) for letter, text in labelled_lines("results"))
    for group, event, sentences in scenarios():
        # A lone result is a success if something true can be said to have been done after it.
        marks = {mark for mark, _ in sentences}
        if written_part(group) == "tune" and len(event.sources) == 1 and "+d" in marks:
            yield event.sources[0].text[:300], "o", 0.7
    yield from ((text, "o", 0.1) for letter, text in labelled_lines("orders") if letter == "t")


def _source_sentences(folder: Path) -> Iterator[Line]:
    yield from (
        (text, letter, 2 if letter == "i" else 1) for letter, text in labelled_lines("orders")
    )
    texts = [
        s.text for g, event, _ in scenarios() if written_part(g) == "tune" for s in event.sources
    ]
    for name, share in (("ragtruth.dev", 0.4), ("citecheck.dev", 0.3), ("summedits.dev", 0.5)):
        texts += [
            s.text for row in read_set(folder, name, "tune", share) for s in row.event.sources
        ]
    for text in dict.fromkeys(texts):
        yield from ((text[start:end], "t", 0.5) for start, end in split_sentences(text))
