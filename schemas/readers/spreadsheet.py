"""CSV as spreadsheets save it: any usual separator, a title above the header, empty rows."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from remand.schemas.errors import BadRecord
from remand.schemas.event import Event
from remand.schemas.readers.exports import deepeval, langfuse, langsmith, ragas
from remand.schemas.readers.loose_fields import ALIASES
from remand.schemas.readers.messages import QUERY_KEYS
from remand.schemas.readers.requests import SYSTEM_KEYS
from remand.schemas.readers.source_fields import SOURCE_NAMES, may_hold_sources

HEADER_WITHIN_LINES = 50
_OWN_COLUMNS = (*Event.__struct_fields__, *ALIASES, "messages", "label", "group", "label_spans")
_EXPORT_COLUMNS = (*ragas.COLUMNS, *deepeval.COLUMNS, *langfuse.COLUMNS, *langsmith.COLUMNS)
_COLUMNS = (*_EXPORT_COLUMNS, *QUERY_KEYS, *SYSTEM_KEYS, *SOURCE_NAMES, *_OWN_COLUMNS)
_JSON_COLUMNS = frozenset(
    {"tool_calls", "tools", "candidates", "candidate_responses", "messages", "label_spans"}
)
# These hold JSON or plain text, and plain text may well start with a bracket: "[1] Returns ...".
_JSON_OR_TEXT_COLUMNS = frozenset(
    {*SOURCE_NAMES, "source_contexts", "history", "chat_history", "metadata"}
)
_ANSWER_COLUMNS = ("output", "response", "answer", "actual_output")
_VALUE_START = re.compile(r"""\s*(\[\s*["'{\]]|\{\s*["'}])""")
# An apostrophe or a quotation inside can't be told from the end of a string, so these are refused.
_CURLY_VALUE = re.compile(r"[\[{][\[{\s]*+[‘’“”„].*[\]}]", re.DOTALL)
_PYTHON_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_PYTHON_STRINGS = re.compile(rf"\[\s*+(?:(?:{_PYTHON_STRING.pattern})[\s,]*+)++\]")
# Python's parser takes about a hundred times a text's size in memory.
_MAX_PYTHON_CHARS = 1_000_000
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|合计|总计)[:：]?", re.IGNORECASE)
_FIGURE = re.compile(r"[-\d.,% ]+")
_MAX_NAME_CHARS = 40
_MAX_CELL_CHARS = 2**31 - 1


class Header(NamedTuple):
    """`line` counts from 0. `names` has the event's own spelling for each column that it knows."""

    line: int
    separator: str
    names: list[str]


def find_header(lines: Sequence[str], mapped: Iterable[str]) -> Header | None:
    """The first of the lines that names the most known columns."""
    known = {_key(name): name for name in (*_COLUMNS, *mapped)}
    best, best_count = None, 0
    for header in _headers(lines):
        count = len({_key(cell) for cell in header.names} & known.keys())
        if count > best_count:
            names = [known.get(_key(cell), cell) for cell in header.names]
            best, best_count = header._replace(names=names), count
    return best


def guess_header(lines: Sequence[str]) -> Header | None:
    """Where no column is known: the first line with the most cells that are short, like names."""

    def count(header: Header) -> int:
        filled = [name for name in header.names if name]
        return len(filled) if all(len(name) < _MAX_NAME_CHARS for name in filled) else 0

    best = max(_headers(lines[:5]), key=count, default=None)
    return best if best and count(best) > 1 else None


def _headers(lines: Sequence[str]) -> Iterator[Header]:
    for number, line in enumerate(lines):
        for separator in ",;\t|":
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:
                continue
            yield Header(number, separator, [cell.strip() for cell in cells])


def repeated_column(header: Header) -> str | None:
    read = (*_OWN_COLUMNS, *_ANSWER_COLUMNS, *SOURCE_NAMES)
    return next((name for name in read if header.names.count(name) > 1), None)


def read_records(
    header: Header, lines: Iterable[str]
) -> Iterator[tuple[int, dict[str, Any] | BadRecord]]:
    """Each row in the lines below the header, with the line on which it starts."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    rows = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    header_keys = list(map(_key, header.names))
    while True:
        line = header.line + rows.line_num + 2
        try:
            cells = next(rows)
            if not _is_filler(cells) and list(map(_key, cells)) != header_keys:
                yield line, _record(header, cells)
        except StopIteration:
            return
        except csv.Error as error:
            message = f"{error}; a quoted cell must be closed, and quotes within it doubled"
            yield line, BadRecord("invalid_row", message)
        except BadRecord as error:
            yield line, error


def _is_filler(cells: list[str]) -> bool:
    """An empty row, or a row of totals under the table."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if not filled:
        return True
    figures = filled[1:]
    is_totals = bool(figures) and all(map(_FIGURE.fullmatch, figures))
    return is_totals and _TOTAL.fullmatch(filled[0]) is not None


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower() if len(name) < 100 else ""


def _record(header: Header, cells: list[str]) -> dict[str, Any]:
    if any(map(str.strip, cells[len(header.names) :])):
        raise BadRecord(
            "invalid_row",
            f"the row has {len(cells)} cells and the header {len(header.names)}; "
            f"quote any cell that holds {header.separator!r}",
        )
    record: dict[str, Any] = {}
    extra = {}
    for name, cell in zip(header.names, cells, strict=False):
        if not name or (not cell.strip() and name not in _ANSWER_COLUMNS):
            continue
        if name.lower().startswith("metadata."):
            extra[name[len("metadata.") :]] = cell.strip()
        else:
            record[name] = _value(name, cell.strip())
    if extra and isinstance(record.setdefault("metadata", {}), dict):
        record["metadata"] |= extra
    return record


def _value(name: str, cell: str) -> Any:
    if name in _ANSWER_COLUMNS:
        return cell or None
    expected = name in _JSON_COLUMNS or name in _JSON_OR_TEXT_COLUMNS
    may_hold_value = expected or name not in _OWN_COLUMNS or name == "partial"
    if may_hold_value and _CURLY_VALUE.fullmatch(cell):
        raise BadRecord(
            "invalid_json", f"column `{name}` has curly quotes: JSON needs straight ones"
        )
    if name in _JSON_COLUMNS or (may_hold_value and _VALUE_START.match(cell)):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError) as error:
            if (value := _python_value(cell)) is not None:
                return value
            if expected or may_hold_sources(name):
                raise BadRecord("invalid_json", f"column `{name}` is not JSON: {error}") from None
    return cell


def _python_value(cell: str) -> Any:
    """A list or a dict as Python prints it, which is how its csv module and pandas write one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # NumPy puts no commas between strings, and Python would read those as one.
            if _PYTHON_STRINGS.fullmatch(cell):
                return list(map(ast.literal_eval, _PYTHON_STRING.findall(cell)))
            if len(cell) <= _MAX_PYTHON_CHARS:
                return json.loads(json.dumps(ast.literal_eval(cell)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass
    return None
