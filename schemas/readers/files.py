"""Files of events: JSON Lines, a JSON array or CSV, each of them also gzipped."""

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple, TextIO

import msgspec

from remand.schemas.errors import BadRecord, RemandError
from remand.schemas.event import Event
from remand.schemas.readers import spreadsheet
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.exports.unpacking import unpack
from remand.schemas.readers.field_advice import advice
from remand.schemas.readers.messages import mapping

Records = Iterator[tuple[int, bytes | BadRecord]]

_BETWEEN_RECORDS = re.compile(r"[\s,\]\[]*")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Row(NamedTuple):
    """One record of a file, as JSON, or why it can't be read. `number` counts records from 1."""

    place: str
    number: int
    data: bytes | None
    error: BadRecord | None = None


class Labelled(NamedTuple):
    """An event with its right verdict. `spans` are the faulty stretches of its output."""

    event: Event
    label: Literal["PASS", "FAIL"]
    group: str
    spans: list[tuple[int, int]]


def read_rows(path: Path | str, reader: EventReader | None = None) -> Iterator[Row]:
    """The records of a file, or of standard input for "-". A bad record doesn't stop the rest.

    `reader` has the limit on a record's size, and further names by which a CSV header is known.
    """
    reader = reader or EventReader()
    try:
        with ExitStack() as stack:
            records = _records(path, _open(path, stack), reader)
            placed = ((f"line {line}", record) for line, record in records)
            for number, (place, record) in enumerate(unpack(placed, reader.mapped_keys), 1):
                if isinstance(record, BadRecord):
                    yield Row(place, number, None, record)
                else:
                    yield Row(place, number, record)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise RemandError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_events(path: Path | str, reader: EventReader) -> Iterator[tuple[Row, Event | BadRecord]]:
    """Each row with its event, or with the reason that it has none.

    A file in which no record has anything to review is one error, which says how to map it.
    """
    held: list[tuple[Row, BadRecord]] | None = []
    first: dict[str, Any] = {}
    for row in read_rows(path, reader):
        try:
            result = row.error or reader.read(row.data, f"row-{row.number}")
        except BadRecord as error:
            result = error
        if held is not None and isinstance(result, BadRecord) and _is_unmapped(row, result):
            first = first or mapping((row.data or b"").decode(errors="replace"))
            held.append((row._replace(data=None), BadRecord(result.cause, str(result))))
            continue
        yield from held or ()
        held = None
        yield row, result
    if held and first.keys() - {*Event.__struct_fields__, "messages", "label", "group"}:
        cause = "nothing to review" if held[0][1].cause == "nothing_to_review" else held[0][1]
        raise RemandError(f"{path} can't be read ({cause}): {advice(first)}")
    yield from held or ()


def _is_unmapped(row: Row, error: BadRecord) -> bool:
    return row.data is not None and error.cause in ("nothing_to_review", "invalid_field")


def read_labelled(path: Path | str, reader: EventReader) -> Iterator[Labelled]:
    """Events with `label`, and maybe `group` and `label_spans`. Any bad row is an error.

    An event without a group is a group of its own.
    """
    for row, event in read_events(path, reader):
        if isinstance(event, BadRecord):
            raise RemandError(f"{path}, {row.place}: {event}")
        try:
            record = json.loads((row.data or b"").decode("utf-8-sig"))
            given = msgspec.convert(reader.mapped(record), _Labels)
        except ValueError as error:
            raise RemandError(f"{path}, {row.place}: {error}") from None
        label = str(given.label).strip().upper()
        if label not in ("PASS", "FAIL"):
            raise RemandError(f"{path}, {row.place}: `label` must be PASS or FAIL")
        group = f"row-{row.number}" if given.group in (None, "") else str(given.group)
        spans = [(span.start, span.end) for span in given.label_spans or ()]
        yield Labelled(event, "PASS" if label == "PASS" else "FAIL", group, spans)


class _Span(msgspec.Struct):
    start: int
    end: int


class _Labels(msgspec.Struct):
    label: Any = None
    group: Any = None
    label_spans: list[_Span] | None = None


def _open(path: Path | str, stack: ExitStack) -> TextIO:
    raw: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(io.FileIO(path))
    if not hasattr(raw, "peek"):
        raw = stack.enter_context(io.BufferedReader(raw))
    if raw.peek(2).startswith(b"\x1f\x8b"):
        raw = stack.enter_context(gzip.GzipFile(fileobj=raw))
    if raw.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise RemandError(f"{path} is a workbook or an archive: save it as CSV UTF-8")
    # Bytes that aren't UTF-8 are kept, so that they cost only their own record.
    text = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), "surrogateescape")
    stack.callback(text.detach)
    return text


def _records(path: Path | str, text: TextIO, reader: EventReader) -> Records:
    # A line far past the limit comes in pieces, so that it can be refused without being held.
    longest, mapped_keys = 2 * reader.event_bytes, reader.mapped_keys
    pieces = iter(partial(text.readline, longest), "")
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    head: list[str] = []
    # Reads no further than it must, so that a pipe's first event is reviewed when it arrives.
    for line in pieces:
        head.append(line)
        start = line.strip()
        if suffix not in (".csv", ".tsv") and start.startswith(("{", "[")):
            if not any(map(str.strip, head[:-1])) and _spans_lines(
                start, suffix, len(line) == longest
            ):
                return _document("".join(head) + text.read())
            if suffix in (".jsonl", ".ndjson") or not spreadsheet.find_header(head, mapped_keys):
                return _json_lines(chain(head, pieces), longest)
        if len(head) == spreadsheet.HEADER_WITHIN_LINES:
            break
    if suffix in (".jsonl", ".ndjson", ".json") or not any(map(str.strip, head)):
        return _json_lines(chain(head, pieces), longest)
    header = spreadsheet.find_header(head, mapped_keys) or spreadsheet.guess_header(head)
    if header is None:
        raise RemandError(
            f"{path} is neither JSON nor CSV with a header that names event fields, such as "
            "`output`; `input.fields` in the config maps other names"
        )
    if name := spreadsheet.repeated_column(header):
        raise RemandError(f"{path}, line {header.line + 1}: two columns are named `{name}`")
    rows = "".join(head[header.line + 1 :]) + text.readline()
    return _table(header, chain(io.StringIO(rows), text))


def _spans_lines(first_line: str, suffix: str, is_cut: bool) -> bool:
    """Whether the file is an array or indented objects, rather than one object to a line."""
    if first_line == "{" or re.match(r"\[\s*(\{|\]?$)", first_line):
        return True
    return suffix == ".json" and (is_cut or not first_line.endswith("}"))


def _json_lines(pieces: Iterator[str], longest: int) -> Records:
    for number, line in enumerate(pieces, 1):
        if len(line) == longest and line[-1] != "\n":
            next((piece for piece in pieces if piece[-1] == "\n"), None)
            yield number, BadRecord("oversized", "the line is far over `limits.event_bytes`")
        # Files joined with `cat` have a byte-order mark at each seam.
        elif record := line.lstrip("\ufeff").strip():
            yield number, record.encode(errors="surrogateescape")


def _document(text: str) -> Records:
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while gap := _BETWEEN_RECORDS.match(text, end):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        if start == len(text):
            break
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            cause = "too_deep" if isinstance(error, RecursionError) else "invalid_json"
            yield line, BadRecord(cause, f"the file can't be read from here on: {error}")
            return
        yield line, text[start:end].encode(errors="surrogateescape")
    if text.lstrip().startswith("[") and "]" not in text[end:]:
        yield line, BadRecord("invalid_json", "the array is never closed: the file was cut short")


def _table(header: spreadsheet.Header, lines: Iterable[str]) -> Records:
    for line, record in spreadsheet.read_records(header, lines):
        if isinstance(record, BadRecord):
            yield line, record
        elif _UNDECODED.search(text := json.dumps(record, ensure_ascii=False)):
            yield line, BadRecord("not_utf8", "the row is not UTF-8: save the file as CSV UTF-8")
        else:
            yield line, text.encode(errors="backslashreplace")
