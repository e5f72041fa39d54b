"""The --since and --until options."""

import argparse
import re
import time

from remand.schemas.times import DAY_S, HOUR_S, WEEK_S, parse_time

_UNIT_S = {"s": 1, "m": 60, "h": HOUR_S, "d": DAY_S, "w": WEEK_S}


def add_time_range(parser: argparse.ArgumentParser) -> None:
    """Both end up as seconds since the epoch, or None."""
    forms = "a time such as 2026-05-01T12:00Z, or an age such as 30m, 2h or 7d"
    parser.add_argument("--since", type=_moment, metavar="TIME", help=f"start here: {forms}")
    parser.add_argument("--until", type=_moment, metavar="TIME", help="stop before this time")


def _moment(text: str) -> float:
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?)([smhdw])", text):
        return time.time() - float(age[1]) * _UNIT_S[age[2]]
    try:
        return parse_time(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is neither a time such as 2026-05-01T12:00Z nor an age such as 2h"
        ) from None
