"""Identifiers: order numbers, codes, phone numbers and e-mail addresses, which are names."""

import re

IDENTIFIER = re.compile(
    r"""(?<![A-Za-z\d])(?:
      [\w.+-]{1,64}@[A-Za-z\d-]{1,63}(?:\.[A-Za-z\d-]{1,63}){1,4}
    | (?!(?i:usd|eur|gbp|cny|jpy|hkd|rmb|x)\d)
      (?: [A-Za-z]{1,30}(?:_[A-Za-z]{1,30}){0,4}_?\d
        | [A-Z]{1,8}(?:-[A-Z]{1,8}){0,3}-\d
        | [a-z]{1,12}-(?!(?:19|20)\d\ds?\b)\d{3}
        | (?<![-:.])\d{1,8}[A-Z]{1,8}\d(?![\d:]*:) )
      [A-Za-z\d]{0,60}(?:[-_][A-Za-z]{0,8}\d[A-Za-z\d]{0,30}){0,6}
    | (?<![-:.])(?!\d{4}-\d\d?-\d\d?(?!\d)|\d\d?-\d\d?-\d{4}(?!\d))
      (?: \d{2,6}(?:-\d{2,6}){2,5} | 0\d{2,3}-\d{4,12} | \d{3,4}-0\d{2,12}
        | \d{2,4}-\d{7,12} )(?![\d:])
    )""",
    re.VERBOSE | re.ASCII,
)


def identifier_term(word: str) -> str:
    """A term that every spelling of the identifier shares. It starts with @."""
    return "@" + "".join(filter(str.isalnum, word.lower()))


def spelt_anyhow(word: str) -> re.Pattern[str]:
    """Finds the identifier in any case and with any separators, though not inside a longer one."""
    characters = map(re.escape, identifier_term(word)[1:])
    lead = r"(?<!\d)" if word[:1].isdigit() else ""
    return re.compile(lead + r"[\W_]{0,2}".join(characters) + r"(?!\d)", re.IGNORECASE)
