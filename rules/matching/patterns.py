"""The operator's regular expressions, on RE2, whose time is linear whatever the pattern."""

from typing import Any

import re2


def compile_pattern(pattern: str, ignore_case: bool = False) -> Any:
    """The compiled pattern, or a ValueError that says what to change."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        detail = error.args[0]
        problem = detail.decode(errors="replace") if isinstance(detail, bytes) else detail
        hint = "RE2 has no lookaround or back-references, and writes a character as \\x{4e00}"
        raise ValueError(f"bad pattern ({problem}); {hint}") from None
