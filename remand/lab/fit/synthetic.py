"""Rows that the public sets lack: short support answers, and sound outputs with one change."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from remand.lab.fit.examples import Row
from remand.rules.text.quantities import find_quantities, same_quantity
from remand.rules.text.sentences import split_sentences
from remand.schemas.event import Event, Source

_AUXILIARY = re.compile(r"\b(?:is|are|was|were|will|should)\b(?= [a-z]{3,})(?! not| never| also)")
_NEGATION = re.compile(r"(?<=\w) not\b(?! only)|不(?=[能会是可需得应])")
_CAN = re.compile(r"(?<![不可功性才技])(?=可以|能够|属于|需要)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b(?! [A-Z])")
Edit = tuple[int, int, str]


def short_cases() -> Iterator[Row]:
    """Each answer against its source alone or among others, and sometimes beside a true claim."""
    text = (
        Path(__file__).with_name("written").joinpath("short_cases.txt").read_text(encoding="utf-8")
    )
    cases = [block.splitlines() for block in text.strip().split("\n\n")[1:]]
    for question, source, *answers in cases:
        chance = random.Random(question)
        others = [c[1] for c in cases if c[0].isascii() == question.isascii() and c[1] != source]
        good, bad = (line[2:].split(" | ") for line in answers)
        if not source.startswith("{"):
            good.append(source[slice(*chance.choice(split_sentences(source)))])
        for answer in good + bad:
            fails = answer not in good
            prose = [other for other in others if not other.startswith("{")]
            sources = [source, *chance.sample(prose, chance.choice([0, 0, 0, 2, 6]))]
            company = chance.sample([g for g in good if g != answer], chance.choice([0, 0, 1, 2]))
            parts = [answer, *company]
            chance.shuffle(parts)
            output = " ".join(parts)
            start = output.index(answer)
            event = Event(
                agent="short/en" if question.isascii() else "short/zh",
                query=question if chance.random() < 0.75 else None,
                output=output,
                sources=[Source(passage) for passage in sources],
            )
            spans = [(start, start + len(answer))] * fails
            yield Row(event, fails, f"short-{question}", spans)
        yield from _among_many(question, source, (good[0], *bad[:2]), prose, chance)


def _among_many(
    question: str, source: str, answers: Sequence[str], others: list[str], chance: random.Random
) -> Iterator[Row]:
    """A good answer, and then bad ones, each in a long output that is otherwise copied."""
    for n, answer in enumerate(answers):
        sources = chance.sample(others, chance.choice([3, 5, 9]))
        copied = [text[slice(*split_sentences(text)[0])] for text in sources]
        copied.insert(chance.randrange(len(copied)), answer)
        output = " ".join(copied)
        event = Event(
            agent="long/copied", output=output, sources=list(map(Source, [source, *sources]))
        )
        spans = [(output.index(answer), output.index(answer) + len(answer))] * bool(n)
        yield Row(event, bool(n), f"short-{question}", spans)


def perturbed(rows: Iterable[Row], share: float) -> Iterator[Row]:
    """Passing outputs with a number, a negation or a name changed. Each keeps its group."""
    edits: list[Callable[[str, str, random.Random], Edit | None]] = [_number, _negation, _name]
    for event, fails, group, *_ in rows:
        chance = random.Random(f"{group}{event.output}")
        if fails or chance.random() >= share:
            continue
        sources = " ".join(source.text for source in event.sources)
        tried = (edit(event.output, sources, chance) for edit in chance.sample(edits, len(edits)))
        if found := next(filter(None, tried), None):
            start, end, text = found
            output = event.output[:start] + text + event.output[end:]
            changed = replace(event, agent="perturbed/edit", output=output)
            yield Row(changed, True, group, [(start, start + max(len(text), 1))], "contradicted")


def _number(output: str, sources: str, chance: random.Random) -> Edit | None:
    given = find_quantities(sources)
    spans = [
        digits.span()
        for claimed in find_quantities(output)
        if claimed.value > 9 and any(same_quantity(claimed, other) for other in given)
        if (digits := re.compile(r"\d+").search(output, claimed.start, claimed.end))
    ]
    if not spans:
        return None
    start, end = chance.choice(spans)
    number = int(output[start:end])
    step = chance.randint(1, 9) if 1500 < number < 2100 else chance.randint(1, number // 2 + 2)
    return start, end, str(number + step)


def _negation(output: str, sources: str, chance: random.Random) -> Edit | None:
    """Only where the sources have the same words, so that the change does contradict them."""
    edits = [(*found.span(), "") for found in _NEGATION.finditer(output)]
    edits += [(found.end(), found.end(), " not") for found in _AUXILIARY.finditer(output)]
    edits += [(*found.span(), "不") for found in _CAN.finditer(output)]
    reach = 14 if output.isascii() else 5
    edits = [edit for edit in edits if output[edit[0] : edit[1] + reach] in sources]
    return chance.choice(edits) if edits else None


def _name(output: str, sources: str, chance: random.Random) -> Edit | None:
    used = [found for found in _NAME.finditer(output) if found[0] in sources]
    others = sorted(name for name in set(_NAME.findall(sources)) if name not in output)
    return (*chance.choice(used).span(), chance.choice(others)) if used and others else None
