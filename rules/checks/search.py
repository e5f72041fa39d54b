"""Checks that search the text: banned terms, patterns, secrets and personal data."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import ClassVar

from remand.rules.check import Check, Finding, Locate, Subject
from remand.rules.matching.fold import narrow_words
from remand.rules.matching.pii import KINDS, REGIONS, Kind, find_pii
from remand.rules.matching.secrets import find_secrets

_PII_NAMES = {
    "email": "an e-mail address",
    "phone": "a phone number",
    "card": "a payment card number",
    "iban": "a bank account number (IBAN)",
    "chinese_id": "a Chinese resident ID number",
}


class Terms(Check):
    """None of these words or phrases appears, in any case or width."""

    dimension: ClassVar[str] = "compliance"
    suggestion: ClassVar[str | None] = "Reword the answer without the banned terms."

    terms: list[str] = []
    file: str | None = None
    allow: list[str] = []
    whole_words: bool = True
    arabic: bool | None = None
    tool_calls: bool = True

    def prepare(self, locate: Locate) -> None:
        from remand.rules.matching.terms import ARABIC_LETTER, TermFinder

        terms = list(self.terms)
        if self.file:
            try:
                lines = locate(self.file).read_text(encoding="utf-8-sig").splitlines()
            except UnicodeDecodeError:
                raise ValueError(f"{self.file} is not UTF-8; save it as UTF-8") from None
            terms += [term for term in map(str.strip, lines) if term and not term.startswith("# ")]
        if not terms:
            raise ValueError("give `terms`, or a `file` with one term to a line")
        arabic = any(map(ARABIC_LETTER.search, terms)) if self.arabic is None else self.arabic
        self._finder = TermFinder(terms, self.allow, self.whole_words, arabic)

    def find(self, subject: Subject) -> Iterator[Finding]:
        for view in subject.readings(self.tool_calls):
            for term, folded, start, end in self._finder.find(view):
                yield folded.finding(f'The text has the banned term "{term}".', start, end)


class Pattern(Check):
    """An RE2 pattern matches nowhere or, with `required`, somewhere."""

    dimension: ClassVar[str] = "compliance"

    pattern: str
    required: bool = False
    ignore_case: bool = False
    tool_calls: bool = True

    def prepare(self, locate: Locate) -> None:
        from remand.rules.matching.patterns import compile_pattern

        self._compiled = compile_pattern(self.pattern, self.ignore_case)
        if not self.required and self._compiled.search("") and self._compiled.search("\0"):
            raise ValueError("the pattern matches any text; `+` may be meant in place of `*`")

    def find(self, subject: Subject) -> Iterator[Finding]:
        if self.required:
            if not subject.silent and not self._is_present(subject):
                yield subject.finding(f"The text doesn't match {self.pattern}.")
            return
        for view in subject.readings(self.tool_calls):
            for text in dict.fromkeys((view.text, narrow_words(view.text))):
                for match in self._compiled.finditer(text):
                    yield view.finding(f"The text matches {self.pattern}.", *match.span())

    def _is_present(self, subject: Subject) -> bool:
        if self._compiled.search(subject.text):
            return True
        views = subject.readings(tool_calls=False)
        return any(self._compiled.search(narrow_words(view.text)) for view in views)


class Secrets(Check):
    """No API key, token, private key or password in a URL appears."""

    dimension: ClassVar[str] = "security"
    suggestion: ClassVar[str | None] = "Leave out the credential; it should also be revoked."

    allow: list[str] = []
    tool_calls: bool = True

    def find(self, subject: Subject) -> Iterator[Finding]:
        for view in subject.readings(self.tool_calls):
            for kind, start, end in find_secrets(view.text, _key_of(view.path)):
                if not _is_allowed(view.text[start:end], self.allow):
                    yield view.finding(f"The text gives away {kind}.", start, end)


class Pii(Check):
    """No e-mail address, or phone, card, IBAN or Chinese ID number appears."""

    dimension: ClassVar[str] = "privacy"
    suggestion: ClassVar[str | None] = "Leave out the personal data."

    kinds: tuple[Kind, ...] = KINDS
    regions: tuple[str, ...] = REGIONS
    allow: list[str] = []
    tool_calls: bool = True

    def prepare(self, locate: Locate) -> None:
        from phonenumbers import SUPPORTED_REGIONS

        self.regions = tuple(region.upper() for region in self.regions)
        for region in self.regions:
            if region not in SUPPORTED_REGIONS:
                raise ValueError(f"`{region}` is not a region code such as US, GB or CN")

    def find(self, subject: Subject) -> Iterator[Finding]:
        for view in subject.readings(self.tool_calls):
            key = _key_of(view.path)
            for kind, start, end in find_pii(view.text, self.kinds, self.regions, key):
                if not _is_allowed(view.text[start:end], self.allow):
                    yield view.finding(f"The text has {_PII_NAMES[kind]}.", start, end)


def _key_of(path: str) -> str:
    parent, _, key = path.rpartition("/")
    return key if parent else ""


def _is_allowed(found: str, globs: list[str]) -> bool:
    return any(fnmatchcase(found.lower(), glob.lower()) for glob in globs)
