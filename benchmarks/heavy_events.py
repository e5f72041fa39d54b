"""Legal events that are as costly to review as their size allows."""

import base64
import json

from benchmarks.plain_events import VOCABULARY

# Leaves room for the fields that a benchmark adds.
LIMIT_BYTES = 4 * 1024 * 1024 - 2000


def prose(draw, size):
    words, sentences = VOCABULARY.split(), []
    while size > 0:
        sentence = " ".join(draw.choices(words, k=12)).capitalize()
        sentences.append(f"{sentence} for {draw.randrange(10_000)} days.")
        size -= len(sentences[-1]) + 1
    return " ".join(sentences[:-1])


def numbers(draw, size):
    def series():
        return ",".join(str(draw.randrange(10_000, 100_000)) for _ in range(size // 12))

    return {"output": series(), "sources": [series()]}


def blob(draw, size):
    def text():
        return base64.b64encode(draw.randbytes(size * 3 // 8 - 30)).decode()

    return {"output": f"The file is {text()}", "sources": [text()]}


def candidates(draw, size):
    answers = [{"output": prose(draw, 400)} for _ in range(32)]
    return {"candidates": answers, "sources": [prose(draw, size - 14_000)]}


def json_series(draw, size):
    rows = [
        {"t": 1_700_000_000 + n, "v": draw.randrange(1000, 10_000)} for n in range(size // 34 - 9)
    ]
    output = f"The value was {rows[-1]['v']} at the end, and never above 9,000."
    return {"output": output, "sources": [json.dumps(rows)]}


def json_output(draw, size):
    values = [draw.randrange(10_000, 100_000) for _ in range(size // 14 - 9)]
    return {"output": {"values": values}, "sources": [json.dumps(values)]}


def long_answers(draw, size):
    answers = [{"output": prose(draw, size // 5)} for _ in range(3)]
    return {"candidates": answers, "sources": [prose(draw, size * 2 // 5 - 100)]}


def digits(draw, size):
    values = [draw.randrange(10) for _ in range(size // 4 - 9)]
    return {"output": values, "sources": [",".join(map(str, values))]}


def short_lines(draw, size):
    def lines():
        return "\n".join(
            f"{draw.choice('天地人日月')}{draw.randrange(100)}。" for _ in range(size // 20)
        )

    return {"output": lines(), "sources": [lines()]}


KINDS = (numbers, blob, candidates, json_series, json_output, long_answers, digits, short_lines)
