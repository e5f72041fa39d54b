"""Code in Markdown fences, with its offsets.

A Markdown parser would miss what models really write: a fence that opens after a colon, or
closes on the code's last line.
"""

import re
from typing import NamedTuple

from remand.rules.matching.view import View

_OPEN = re.compile(
    r"(?P<mark>(?<!`)`{3,}+|(?<![^\s>])~{3,}+(?=[ \t]*+[\w+#-]*+[ \t]*+\r?\n))"
    r"(?:[ \t]*+(?P<language>[\w+#-]*+)[^\n`]{0,200}+\n|(?P<inline>(?i:sql|python|json))[ \t]++)?"
)
_MARGIN = re.compile(r"[ \t>]*")
_MAX_MARGIN = 40


class Fence(NamedTuple):
    """`language` is in lower case, and empty if the fence names none."""

    language: str
    code: View


def split_fences(view: View) -> tuple[list[Fence], list[View]]:
    """The fenced blocks, and the stretches of prose around them. An open fence runs to the end."""
    text = view.text
    if "```" not in text and "~~~" not in text:
        return [], [view]
    fences, prose, position = [], [], 0
    while opening := _OPEN.search(text, position):
        mark = opening["mark"]
        language = (opening["language"] or opening["inline"] or "").lower()
        start = opening.end()
        if opening["language"] and not _is_info(opening[0][len(mark) :]):
            language, start = "", opening.end("mark")
        end, after = _closing(text, mark, start, one_line=not opening[0].endswith("\n"))
        code = view.cut(start, end)
        line = text[max(0, opening.start() - _MAX_MARGIN) : opening.start()].rpartition("\n")[2]
        if line and _MARGIN.fullmatch(line):
            code = code.rewrite(re.compile(rf"(?m)^[ \t>]{{1,{len(line)}}}"), "")
        prose.append(view.cut(position, opening.start()))
        fences.append(Fence(language, code))
        position = after
    return fences, [*prose, view.cut(position, len(text))]


def _is_info(line: str) -> bool:
    """Whether the rest of the opening line is a language and its options, rather than code."""
    words = line.split()
    return all("=" in word or word.startswith("{") for word in words[1:])


def _closing(text: str, mark: str, position: int, one_line: bool) -> tuple[int, int]:
    """Where the code ends and the prose resumes. A mark in mid-line is part of the code."""
    while (found := text.find(mark, position)) >= 0:
        position = found + len(mark)
        while text.startswith(mark[0], position):
            position += 1
        line_start = text[max(0, found - _MAX_MARGIN) : found].rstrip(" \t>").endswith("\n")
        rest = text[position : position + _MAX_MARGIN].partition("\n")[0]
        if one_line or line_start or not rest.strip():
            return found, position
    return len(text), len(text)
