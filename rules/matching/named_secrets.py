"""Secrets with no issuer's format: a random value that the words beside it call a credential."""

import re
from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick, MatchKind

from remand.rules.matching.fold import narrow

_KEYS = ("key", "token", "secret", "credential", "密钥", "秘钥", "私钥", "令牌", "凭据")
_PASSWORDS = ("password", "passwd", "passphrase", "密码", "口令")
NOUNS = sorted({case(noun) for noun in _KEYS + _PASSWORDS for case in (str, str.title, str.upper)})
_find_nouns = AhoCorasick(NOUNS, matchkind=MatchKind.LeftmostLongest).find_matches_as_indexes

_BEFORE_CHARS = 48
_AFTER_CHARS = 720
# "Key" and "token" also name ids and cursors, so the word before them must say which is meant.
_QUALIFIED = re.compile(
    r"(?i:api|access|secret|private|auth|authentication|authorization|bearer|refresh|admin"
    r"|master|app|application|client|account|service|subscription|signing|encryption|bot|deploy"
    r"|security|login)[ _-]?$"
)
_OWNERS, _ARTICLES = "your|my|our|his|her|their", "the|this|new|use|with"
_NO_MODIFIER = f"{_OWNERS}|the|this|an?|and|or|but|is|are|was|ha[sd]|have|of|for|in|under|by|to"
# A determiner, and up to three words that say whose key it is, as in "your stripe test key".
_DETERMINED = re.compile(
    rf"\b(?:(?P<owner>{_OWNERS})|{_ARTICLES}) "
    rf"(?P<words>(?:(?!(?:{_NO_MODIFIER}) )[\w.'’-]{{2,21}} ){{0,3}})\**$"
    r"|[的新] ?(?P<name>[a-z]{2,21} ?)?$",
    re.IGNORECASE,
)
_NO_CREDENTIAL = re.compile(
    r"\b(?:public|publishable|host|primary|foreign|sort|partition|routing|object|cache|lookup"
    r"|idempotency|page|pagination|continuation|product|licen[sc]e)\b",
    re.IGNORECASE,
)
_ALONE = re.compile(r"""(?:^|[\n"'?&]|(?i:session)[ _-]?)$""")
_QUOTES = r"""[\s"'`*“”‘’「」]{0,12}+"""
# The rest of the clause, as in "the key for the staging server is", but not "the key's id is".
_CLAUSE = (
    r"(?<=[\s'’])(?:(?!(?i:\b(?:and|but|id|name|number|fingerprint|hash|arn|version|path|file)\b))"
    r"[^\n.,;:=]){0,48}?|\. (?:It|Here it) "
)
_IS = (
    r"(?i:\b(?:is|are|was|be|to|reads)\b(?: now| below| here| as follows)?[:,.]?)"
    r"|[\u4e00-\u9fff]{0,6}?(?:是|为|如下)[:,]?|:=|=>|[:=—|]|- "
)
_LINK = (
    rf"s?(?:_(?:value|base|v?\d))?(?:{_QUOTES}(?:(?:{_CLAUSE})??(?P<link>{_IS})|[,(]))?"
    rf"(?:\s{{0,4}}```\w{{0,12}}\n)?{_QUOTES}"
)
_VALUE = r"(?P<value>[A-Za-z0-9][\w+/~-]{7,300}+(?:\.[\w+/~-]{6,300}+){0,2}+={0,2})"
_KEY_AFTER = re.compile(rf"{_LINK}(?<![A-Za-z0-9_]){_VALUE}(?![(\w]|\.\w)", re.ASCII)
_KEY_BEFORE = re.compile(rf"(?<![\w+/~.-]){_VALUE}{_QUOTES}$", re.ASCII)
_IS_YOUR = re.compile(
    r"(?: (?:is|as) (?:your|my|our|the|an?) |(?:是|作为)[您你我]的)(?:[\w ]{0,20}|访问)$", re.ASCII
)
_PASSWORD_AFTER = re.compile(rf"""{_LINK}(?P<value>(?:(?!["'`\\,;])[!-~]){{6,128}}+)""", re.ASCII)
_CODE = re.compile(r"[(\[{<]|://|^[$%/]|^[A-Za-z_]+(?:[.-][A-Za-z_]+)*$|^\d+-[A-Za-z\d]+$")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_SHORTEST_KEY = 16
_SHAPES = b"".join(b"x" if re.match(rb"[\w+/~.=-]", bytes([n])) else b" " for n in range(256))
_LETTERS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_UNSPEAKABLE = re.compile(r"^[^aeiouy]{4}|[^aeiouy]{5}|q(?!u|l)|j[^aeious]|^[a-f]+$")
_DIGITS_WITHIN = re.compile(r"(?<=[A-Za-z])\d+(?=[A-Za-z])")
_DATE = re.compile(r"(?:19|20)\d\d[-_/]?[01]\d[-_/]?[0-3]\d")


def find_named(text: str, doubtful: bool) -> Iterator[tuple[str, int, int]]:
    """With `doubtful`, also a short password, and a field that is called just `token`."""
    shape = text.encode("ascii", "replace").translate(_SHAPES)
    for _, start, end in _find_nouns(text):
        noun = text[start:end].lower()
        # Most of these words have nothing as long as a key near them, which is quick to see.
        is_near = shape.find(b"x" * _SHORTEST_KEY, max(0, start - 80), end + 140) >= 0
        if not (is_near or (doubtful and noun in _PASSWORDS)):
            continue
        kind = "a password" if noun in _PASSWORDS else "a key or token"
        after = narrow(text[end : end + _AFTER_CHARS])
        if doubtful and noun in _PASSWORDS and (span := _password(after)):
            yield kind, end + span[0], end + span[1]
            continue
        before = text[max(0, start - _BEFORE_CHARS) : start]
        for first, last in _values_beside(text, start, end, after):
            if _is_key(text[first:last], before, text[start:end], doubtful):
                yield kind, first, last


def _values_beside(text: str, start: int, end: int, after: str) -> Iterator[tuple[int, int]]:
    if match := _KEY_AFTER.match(after):
        yield end + match.start("value"), end + match.end("value")
    link = _IS_YOUR.search(text, max(0, start - _BEFORE_CHARS), start)
    if link and (match := _KEY_BEFORE.search(text, max(0, link.start() - 200), link.start())):
        yield match.span("value")


def looks_random(value: str) -> bool:
    """Whether a value has too few letters in words that can be spoken to be a name or a path."""
    rest = _DATE.sub("", value)
    letters = sum(map(str.isalpha, rest))
    if letters < 3 or len(set(rest)) < 8:
        return False
    if len(_DIGITS_WITHIN.findall(rest)) >= 3:
        return True
    words = [word for word in _LETTERS.findall(rest) if _is_speakable(word.lower())]
    # Three letters make a word by chance, so they count for less.
    spoken = sum(len(word) if len(word) > 3 else 1.5 for word in words)
    return spoken < 0.5 * (letters + sum(map(str.isdigit, rest)) / 2)


def _is_speakable(word: str) -> bool:
    return 4 * sum(map(word.count, "aeiouy")) >= len(word) - 1 and not _UNSPEAKABLE.search(word)


def _is_qualified(before: str, noun: str) -> bool:
    if noun == "TOKEN" and before.endswith("_"):
        return not before.endswith(("PAGE_", "NEXT_"))
    return _QUALIFIED.search(before, max(0, len(before) - 16)) is not None


def _is_key(value: str, before: str, noun: str, doubtful: bool) -> bool:
    if len(value) < _SHORTEST_KEY or not looks_random(value):
        return False
    if noun.lower() not in ("key", "token") or _is_qualified(before, noun):
        return True
    is_alone = (noun == "Token" or (doubtful and noun == "token")) and _ALONE.search(before)
    is_id = value.startswith("0x") or _UUID.fullmatch(value)
    return bool((is_alone or _is_someones(before, doubtful)) and not is_id)


def _is_someones(before: str, doubtful: bool) -> bool:
    """With no owner or name, "the stripe key" reads like "the storage key": it is doubtful."""
    match = _DETERMINED.search(before)
    if not match or _NO_CREDENTIAL.search(match["words"] or match["name"] or ""):
        return False
    words = (match["words"] or "").split()
    is_named = all(word[0].isupper() or word in ("new", "session") for word in words)
    return bool(doubtful or match["owner"] or is_named)


def _password(after: str) -> tuple[int, int] | None:
    match = _PASSWORD_AFTER.match(after)
    if not match or not match["link"]:
        return None
    value, start = match["value"].rstrip(".:)*"), match.start("value")
    # Letters alone must be long and in quotes, unlike "the password is incorrect".
    quoted = after[start - 1] in "\"'`" and value.isalpha() and len(value) > 9
    if len(value) < 6 or (not quoted and _CODE.search(value.rstrip("!?"))):
        return None
    return start, start + len(value)
