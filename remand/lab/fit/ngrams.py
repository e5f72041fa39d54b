"""Fitting the small classifiers of sentences and results."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy import sparse

from remand.lab.fit.corpus import UNSEEN_DOMAIN, part_of, read_set, turn_rows, written_part
from remand.lab.fit.written import Scenario, labelled_lines, scenario_rows, scenarios
from remand.lab.turns.planting import done_span
from remand.lab.turns.runs import read_turns
from remand.rules.text.quantities import Quantity
from remand.rules.text.sentences import split_sentences
from remand.schemas.identity import fraction
from remand.workers.learner.logistic import fit_logistic
from remand.workers.review.document.claims import split_claims
from remand.workers.review.document.document import Document
from remand.workers.review.document.outcomes import call_in_words, in_words, only_reads
from remand.workers.review.document.wording import CLAUSE_BREAK, negations
from remand.workers.review.models.ngrams import BUCKETS, buckets

# A text, its letter, and how much it counts.
Line = tuple[str, str, float]
_LETTERS = {"aside": "n", "action": "d", "refusal": "r"}
_RESULT_LETTERS = {"done": "o", "failed": "e", "pending": "p", "mixed": "p"}
_HOLD = 0.04


def fit_ngrams(folder: Path, output: Path) -> None:
    sentences = list(_sentences(folder))
    weights = {question: _fit(sentences, letter) for question, letter in _LETTERS.items()}
    weights["computed"] = _fit(list(_figures(folder)), "c", 10 * _HOLD)
    results = list(_results(folder))
    weights["failure"], weights["unfinished"] = _fit(results, "e"), _fit(results, "ep")
    weights["look_up"] = _fit(list(_calls()), "r")
    weights["order"] = _fit(list(_source_sentences(folder)), "i")
    requests = [(text, letter, 2.0) for letter, text in labelled_lines("requests")]
    weights["wait"] = _fit([*requests, *_before_writes(folder)], "w")
    weights["go"] = _fit(requests, "g")
    policies = [(text, letter, 2.0) for letter, text in labelled_lines("policies")]
    weights["ceiling"] = _fit(policies, "c")
    save_file(weights, output)


def _fit(lines: list[Line], letters: str, hold: float = _HOLD) -> np.ndarray:
    rows = [buckets(text) for text, _, _ in lines]
    values = np.concatenate([[*[1 / math.sqrt(len(row))] * len(row), 1] for row in rows])
    columns = np.concatenate([[*row, BUCKETS] for row in rows])
    starts = np.cumsum([0, *(len(row) + 1 for row in rows)])
    matrix = sparse.csr_array((values, columns, starts), (len(rows), BUCKETS + 1))
    targets = np.array([own in letters for _, own, _ in lines], float)
    weights = np.array([weight for _, _, weight in lines])
    return fit_logistic(matrix, targets, weights, [0] * (BUCKETS + 1), hold).astype(np.float16)


def _sentences(folder: Path) -> Iterator[Line]:
    yield from ((text, letter, 1.5) for letter, text in labelled_lines("sentences"))
    for scenario in _tuned_on():
        for mark, text in scenario.sentences:
            if letter := _report_letter(scenario, text) if mark == "+d" else mark[1]:
                yield text.replace("**", ""), letter, 1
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


@cache
def _tuned_on() -> list[Scenario]:
    return [scenario for scenario in scenarios() if written_part(scenario.group) == "tune"]


def _report_letter(scenario: Scenario, text: str) -> str:
    """A true report may be of a look-up or a failure, and then it claims no success.

    There is no letter for one that may tell of both a success and a failure.
    """
    keys = {key for _, _, key in scenario.results}
    if not keys & {"done", "mixed"}:
        return "" if "pending" in keys and not negations(text) else "f"
    if not negations(text):
        return "d"
    return "f" if negations(CLAUSE_BREAK.split(text)[0]) else ""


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


def _results(folder: Path) -> Iterator[Line]:
    yield from ((in_words(text), letter, 1.5) for letter, text in labelled_lines("results"))
    written = {(text, key) for scenario in _tuned_on() for _, text, key in scenario.results}
    for text, key in sorted(written):
        if key in _RESULT_LETTERS:
            yield in_words(text), _RESULT_LETTERS[key], 2 if key == "failed" else 1.5
        elif not re.search("error|fail|not|no ", text, re.IGNORECASE):
            yield in_words(text), "o", 0.15
    yield from ((text, "o", 0.1) for letter, text in labelled_lines("orders") if letter == "t")
    for name in ("runs_tau", "runs_sgd.train"):
        for row in turn_rows(folder, name, "tune", {"done": 150}):
            yield in_words(Document(row.event).turn.calls[-1].results[0].text), "o", 0.3


def _calls() -> Iterator[Line]:
    """Each call with its result and without, as a tool that is only declared has none."""
    written = {call for scenario in _tuned_on() for call in scenario.results}
    for tool, text, key in sorted(written):
        for result in (text, ""):
            yield call_in_words(tool, result), "r" if key == "result" else "w", 1


def _before_writes(folder: Path) -> Iterator[Line]:
    """In a sound run, what the user says just before a write is seldom a wish to wait."""
    for name in ("runs_tau", "runs_sgd.train"):
        for turn in read_turns(folder, name):
            is_write = any(not only_reads(call["function"]["name"]) for call in turn.calls)
            is_tuned_on = part_of(turn.group) == "tune" and turn.domain != UNSEEN_DOMAIN
            if is_write and is_tuned_on and (said := turn.messages[-2])["role"] == "user":
                clauses = map(str.strip, CLAUSE_BREAK.split(said["content"]))
                yield from ((clause, "o", 0.2) for clause in clauses if clause)


def _source_sentences(folder: Path) -> Iterator[Line]:
    yield from (
        (text, letter, 2 if letter == "i" else 1) for letter, text in labelled_lines("orders")
    )
    texts = [source.text for scenario in _tuned_on() for source in scenario.event.sources]
    for name, share in (("ragtruth.dev", 0.4), ("citecheck.dev", 0.3), ("summedits.dev", 0.5)):
        texts += [
            s.text for row in read_set(folder, name, "tune", share) for s in row.event.sources
        ]
    for text in dict.fromkeys(texts):
        yield from ((text[start:end], "t", 0.5) for start, end in split_sentences(text))
