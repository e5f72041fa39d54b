"""Keys and tokens, known by their formats or their names. Placeholders don't count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from remand.rules.matching.named_secrets import NOUNS, find_named, looks_random


class _Format(NamedTuple):
    kind: str
    anchors: tuple[str, ...]
    pattern: re.Pattern[str]


def _token(kind: str, anchors: str, body: str) -> _Format:
    prefixes = tuple(anchors.split())
    either = "|".join(map(re.escape, prefixes))
    pattern = rf"(?<![A-Za-z0-9])(?P<secret>(?:{either})(?P<body>{body}))(?![A-Za-z0-9])"
    return _Format(kind, prefixes, re.compile(pattern, re.ASCII))


def _in_context(kind: str, anchors: tuple[str, ...], before: str, body: str) -> _Format:
    return _Format(kind, anchors, re.compile(f"{before}(?P<secret>(?P<body>{body}))", re.ASCII))


_ALNUM = "[A-Za-z0-9]"
_KEY_LINE = r"(?:\s|\\[nr])++"
_ASSIGNED = r"""["']?[ \t]{0,8}[:=][ \t]{0,8}["']?"""
_HEADER = "a key or token"
_FORMATS = (
    _token("an Anthropic key", "sk-ant-", r"[\w-]{24,300}+"),
    _token("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{20,300}+"),
    _token("an API key", "sk- sk-or-v1- sk-live-", _ALNUM + "{20,300}+"),
    _token("an AWS access key", "AKIA ASIA", "[A-Z0-9]{16}"),
    _token("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM + "{30,255}+"),
    _token("a GitHub token", "github_pat_", r"\w{40,255}+"),
    _token("a GitLab token", "glpat-", r"[\w-]{20,300}+"),
    _token("a Slack token", "xoxb- xoxp- xoxa- xoxs- xapp-", r"\d[A-Za-z0-9-]{16,250}+"),
    _token("a Slack webhook", "hooks.slack.com/services/", r"T\w{8,14}/B\w{8,14}/\w{20,40}+"),
    _token("a Stripe key", "sk_live_ rk_live_ whsec_", _ALNUM + "{20,250}+"),
    _token("a Google key", "AIza", r"[\w-]{35}"),
    _token("a Google token", "ya29. GOCSPX-", r"[\w-]{28,2000}+"),
    _token("a Hugging Face token", "hf_", _ALNUM + "{34,40}+"),
    _token("an npm token", "npm_", _ALNUM + "{36}"),
    _token("a PyPI token", "pypi-AgE", r"[\w-]{50,1000}+"),
    _token("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _token("a Groq key", "gsk_", _ALNUM + "{48,60}+"),
    _token("an Alibaba Cloud key", "LTAI", _ALNUM + "{12,20}+"),
    _token("a Tencent Cloud key", "AKID", _ALNUM + "{32}"),
    _token("a signed web token", "eyJ", r"[\w-]{10,600}+\.eyJ[\w-]{10,8000}+\.[\w-]{20,1400}+"),
    _in_context("an Azure storage key", ("AccountKey=",), "AccountKey=", "[A-Za-z0-9+/]{86}=="),
    _in_context(
        "an AWS secret key",
        ("secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"),
        rf"(?:_access_key|_ACCESS_KEY|AccessKey){_ASSIGNED}",
        "[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/])",
    ),
    _in_context(
        _HEADER,
        ("Bearer ", "bearer ", "Basic "),
        r"(?:[Bb]earer|uthorization[\"']?[:=] ?[\"']?Basic) ",
        r"[\w+/~-]{16,2000}+(?:\.[\w+/~-]{6,2000}+){0,4}+={0,2}(?![(\w])",
    ),
    _in_context(
        "a password in a URL",
        ("://",),
        r"://[\w.%+-]{0,64}+:",
        r"[^\s@/:{}<>\[\]\"']{6,128}+(?=@(?!localhost|127\.|[\w.]{0,40}example\.|host\b)\w)",
    ),
    _Format(
        "a private key",
        ("PRIVATE KEY",),
        re.compile(
            rf"(?P<secret>-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----"
            rf"(?:{_KEY_LINE}[A-Z][\w-]{{1,20}}: [\w ,.-]{{1,80}}+){{0,4}}"
            rf"(?P<body>(?:{_KEY_LINE})?[A-Za-z0-9+/=]{{16,}}+"
            rf"(?:{_KEY_LINE}[A-Za-z0-9+/=]{{16,}}+)*+)"
            rf"(?:[A-Za-z0-9+/=\s\\]{{0,40}}+-----END [A-Z ]{{0,30}}-----)?)",
            re.ASCII,
        ),
    ),
)
_ANCHORS = [(anchor, index) for index, form in enumerate(_FORMATS) for anchor in form.anchors]
_NAMED = len(_FORMATS)
_ANCHORS += [(noun, _NAMED) for noun in NOUNS]
# One pass over the anchors clears most text, and picks the few patterns worth running on the rest.
_find_anchors = BytesAhoCorasick(
    [anchor.encode() for anchor, _ in _ANCHORS], implementation=Implementation.DFA
).find_matches_as_indexes
_PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|changeme|^your|your[_-]|[_-]here$|x{6}|\*{3}|^[$%]"
    r"|^(?:my|the|db|user|some)?[_-]?(?:pass(?:word|wd)?|secret){1,2}\d{0,4}$",
    re.IGNORECASE,
)
_JWT_MANUAL = "eyJzdWIiOiIxMjM0NTY3ODkwIiwibmFtZSI6IkpvaG4gRG9lI"


def find_secrets(
    text: str, key: str = "", doubtful: bool = False
) -> Iterator[tuple[str, int, int]]:
    """The kind and the span of each secret. `key` is the JSON key that the text stands under.

    `doubtful` adds what is worth masking, and too unsure to fail an answer for.
    """
    lead = f"{key}: " if key else ""
    encoded = (lead + text).encode(errors="replace")
    anchors = _find_anchors(encoded, overlapping=True)
    if not anchors:
        return
    text, seen = encoded.decode(), set[int]()
    for index in sorted({_ANCHORS[anchor][1] for anchor, _, _ in anchors}):
        for kind, start, end, body in _matches(text, index, doubtful):
            if start >= len(lead) and seen.isdisjoint((start, -end)) and not _is_placeholder(body):
                seen.update((start, -end))
                yield kind, start - len(lead), end - len(lead)


def _matches(text: str, index: int, doubtful: bool) -> Iterator[tuple[str, int, int, str]]:
    if index == _NAMED:
        for kind, start, end in find_named(text, doubtful):
            yield kind, start, end, text[start:end]
        return
    form = _FORMATS[index]
    for match in form.pattern.finditer(text):
        if form.kind != _HEADER or looks_random(match["body"]):
            yield form.kind, *match.span("secret"), match["body"]


def _is_placeholder(body: str) -> bool:
    # Only the ends are read: a long random body will, by chance, spell anything somewhere.
    ends = body if len(body) <= 80 else f"{body[:40]} {body[-40:]}"
    return len(set(body)) < 4 or _JWT_MANUAL in body or _PLACEHOLDER.search(ends) is not None
