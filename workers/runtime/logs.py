"""Logs on stderr: one JSON object a line, or plain text on a terminal.

Each is masked, since a library's message may quote a URL or a record.
"""

import logging
import os
import sys

import msgspec

from remand.rules.redaction import redact
from remand.schemas.times import format_time

_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime", "color_message"}


class JsonFormatter(logging.Formatter):
    """Fields given in `extra`, such as `trace_id`, become keys."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_time(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{k: v for k, v in record.__dict__.items() if k not in _STANDARD and v is not None},
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        line = redact(msgspec.to_builtins(line, enc_hook=str), personal=False)
        return msgspec.json.encode(line).decode()


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(f"remand: {super().format(record)}", personal=False)


def start_logging(level: str = "info", *, plain: bool = False) -> None:
    """Only our own loggers follow REMAND_LOG: at debug level, SDKs log reviewed text."""
    handler = logging.StreamHandler()
    plain = plain or sys.stderr.isatty()
    handler.setFormatter(PlainFormatter() if plain else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    wanted = os.environ.get("REMAND_LOG", level).upper()
    logging.getLogger("remand").setLevel(logging.getLevelNamesMapping().get(wanted, logging.INFO))
