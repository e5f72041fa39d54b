"""Personal data. A number counts only if its checksum or its country's numbering plan agrees."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from typing import Literal, get_args

from remand.rules.matching.fold import narrow

Kind = Literal["email", "phone", "card", "iban", "chinese_id"]
KINDS: tuple[Kind, ...] = get_args(Kind)
REGIONS = ("US", "CN")

_CONTEXT_CHARS = 32
_EMAIL = re.compile(
    r"(?<![\w.%+-])[\w.%+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}([A-Za-z]{2,24}+)(?![\w(]|:\w+/)",
    re.ASCII,
)
_FILE_ENDINGS = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "txt"})
_URL_USER = re.compile(r"://[^\s/@]*$")
_IBAN_START = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=IBAN|iban|Iban)|(?<=[a-z]{2})(?=[A-Z]{2}))"
    r"([A-Za-z]{2})\d\d(?=[ -]?[A-Za-z0-9]{4})"
)
_IBAN_GROUPS = re.compile(r"[A-Z]{2}\d\d(?:[ -][A-Z0-9]{4}\b){3,7}(?:[ -]\d{1,3}\b)?")
_IBAN_ONLY = re.compile(r"[A-Z0-9]+|\w{4}(?:[ -]\w{4})+(?:[ -]\w{1,3})?")
_SOME_DIGITS = re.compile(r"\d\d")
_SEPARATOR = r"[^\w,.:/]"
_CARD_DIGITS = re.compile(rf"\d\d\d\d(?:{_SEPARATOR}?\d){{8}}")
_SEPARATORS = bytes(n for n in range(128) if re.match(_SEPARATOR, chr(n)))
_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# Digits with the marks that are written within one number.
_NUMBER = re.compile(r"(?<![0-9+])(?:\(?\+|\()?\d++(?:(?:[ .-]|[ -]?\(|\)[ -]?)\d++)*+[Xx]?")
# A word may touch a number. Letters among other digits, or in hex, make it part of an id.
_WORD_BEFORE = re.compile(
    r"(?<![A-Za-z0-9])(?:(?![a-f]+$)[A-Za-z]*[a-z]{2}|(?i:tel|phone|card|visa|cc|pan|id|no))$"
)
_WORD_AFTER = re.compile(
    r"(?![a-f]+\b)(?:[A-Za-z][a-z]++(?![A-Za-z0-9])|(?i:exp|cv[cv]))", re.ASCII
)
_NOT_DIGIT = re.compile(r"\D")
_WORD = re.compile(r"[^ ]+")
_LONG_WORD = re.compile(r"[^ ]{9,}")
_MAX_WORDS = 6
_TABLE_WORDS = 12
_CARD = re.compile(
    r"\d{12,19}|\d{4}([ -])\d{4}\1(?:\d{4}(?:\1\d{4})?(?:\1\d{1,3})?|\d{5})"
    r"|\d{4}([ -])\d{6}\2\d{4,5}|\d{6} \d{13}"
)
_ISSUED = re.compile(
    # Visa; Mastercard and Mir; American Express; Diners; JCB.
    r"4\d{15}(\d{3})?|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14,17}"
    # Discover, UnionPay and RuPay; Dankort, Elo, Verve and Troy; Maestro.
    r"|6[0245]\d{14,17}|(508|8[12]\d|636)\d{13}|(5019|504\d|506\d|509\d|9792)\d{12}"
    r"|(5018|5020|5038|5893|6304|639\d|6759|676\d)\d{8,15}"
)
_CARD_CUE = re.compile(r"(?:card|visa|maestro|amex|卡号|银行卡|信用卡)\D{0,16}$", re.IGNORECASE)
_CHINESE_ID = re.compile(r"[1-8]\d{5}(?:19|20)\d{9}[\dXx]")
_CHINESE_MOBILE = re.compile(r"1[3-9]\d([ -]?)\d{4}\1\d{4}")
_PHONE_LAYOUT = re.compile(
    r"(?:1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}([.-])\d{3}\1)\d{4}"
    r"|\(?0\d{1,4}\)?[ -]\d{3,8}(?:[ -]\d{3,4})?|0\d(?:[ .]\d\d){4}"
)
_HAN = re.compile("[\u4e00-\u9fff]")
_PHONE_CUE = re.compile(
    r"(?:phone|\btel\b|mobile|\bcell|\bcall|\bfax|\btext\b|\bdial|\breach|whatsapp|contact"
    r"|电话|手机|致电|联系|拨打|热线|هاتف|جوال|اتصل)\D{0,24}$",
    re.IGNORECASE,
)
_REFERENCE_CUE = re.compile(
    r"(?:\b(?:order|tracking|invoice|ticket|job|serial|isbn|sku|transaction|imei)"
    r"(?:[ _]?(?:number|no|id|code))?(?: is)?|(?:订单|单号|编号|流水号|序列号)[号是为]{0,2})"
    r"""[\s:#."']{0,5}$""",
    re.IGNORECASE,
)
# What else a bare number of eleven digits can be: a key, an amount or a term in a sum.
_OTHER_BEFORE = re.compile(
    r"""(?:(?:\b|_)(?:id|row|line|record|item|account|ref|reference|code|version|seed|size|count"""
    r"""|total|amount|time|timestamp)s?(?: number| is| of)?|(?-i:Id)|[$€£¥=*/^#_-])[\s:"']{0,4}$""",
    re.IGNORECASE,
)
_OTHER_AFTER = re.compile(
    r"(?<=00000)| ?(?:[%=*/^_]|(?:bytes|ms|km|years|dollars|yuan|[A-Z]{3})\b)"
)


def find_pii(
    text: str, kinds: Collection[Kind] = KINDS, regions: Sequence[str] = REGIONS, key: str = ""
) -> Iterator[tuple[Kind, int, int]]:
    """The kind and the span of each. `regions` are tried for phone numbers that lack a `+`.

    `key` is the JSON key that the text stands under, which is all the context a lone number has.
    """
    if key and _NUMBER.fullmatch(text):
        lead = key.replace("_", " ") + ": "
        for kind, start, end in find_pii(lead + text, kinds, regions):
            if start >= len(lead):
                yield kind, start - len(lead), end - len(lead)
        return
    if set(kinds) == {"card"} and not _has_card_digits(text):
        return
    text = narrow(text)
    if "email" in kinds and "@" in text:
        for match in _EMAIL.finditer(text):
            in_url = _URL_USER.search(text, max(0, match.start() - 80), match.start())
            if not in_url and match[1].lower() not in _FILE_ENDINGS:
                yield "email", *match.span()
    if not _SOME_DIGITS.search(text):
        return
    position = 0
    # The digits of a mistyped IBAN are no phone or card number either.
    for start, end, valid in [*_ibans(text), (len(text), len(text), False)]:
        for match in _NUMBER.finditer(text, position, start):
            if len(match[0]) >= 9:
                yield from _numbers(text, match, kinds, tuple(regions))
        if valid and "iban" in kinds:
            yield "iban", start, end
        position = max(position, end)


def _has_card_digits(text: str) -> bool:
    """Every masked verdict is searched. In ASCII, a look at the bytes is ten times as quick."""
    if text.isascii() and b"0" * 12 not in text.encode().translate(_AS_ZEROS, _SEPARATORS):
        return False
    return _CARD_DIGITS.search(text) is not None


def _ibans(text: str) -> Iterator[tuple[int, int, bool]]:
    """All that is laid out as an IBAN, and whether its checksum agrees."""
    for start in _IBAN_START.finditer(text):
        if layout := _iban_layout(start[1].upper()):
            match = layout.match(text, start.start())
            if match and _is_iban(match[0]):
                yield *match.span(), True
            elif grouped := _IBAN_GROUPS.match(text, start.start()):
                yield *grouped.span(), False
            elif match and _IBAN_ONLY.fullmatch(match[0]):
                yield *match.span(), False


@cache
def _iban_layout(country: str) -> re.Pattern[str] | None:
    """As many characters as this country's account numbers have, however they are spaced."""
    from stdnum import numdb

    structure = numdb.get("iban").info(country)[0][1].get("bban")
    if not structure:
        return None
    length = 4 + sum(map(int, re.findall(r"\d+", structure)))
    return re.compile(rf"(?:[ -]?[A-Za-z0-9]){{{length}}}(?![A-Z0-9])")


@lru_cache(maxsize=1024)
def _is_iban(number: str) -> bool:
    from stdnum import iban

    return bool(iban.is_valid(number, check_country=False))


def _numbers(
    text: str, run: re.Match[str], kinds: Collection[Kind], regions: tuple[str, ...]
) -> Iterator[tuple[Kind, int, int]]:
    """Numbers within a run such as `4111 1111 1111 1111 12`. Only a space can part two of them."""
    # In a long row of figures some stretch is bound to look valid, so there each stands alone.
    is_table = run[0].count(" ") >= _TABLE_WORDS
    words = [w.span() for w in (_LONG_WORD if is_table else _WORD).finditer(text, *run.span())]
    covered = 0
    for first, (start, _) in enumerate(words):
        glued = _is_letter(text[start - 1 : start]) and text[start].isdigit()
        if glued and not _WORD_BEFORE.search(text, max(0, start - _CONTEXT_CHARS), start):
            continue
        for _, end in reversed(words[first : first + (1 if is_table else _MAX_WORDS)]):
            if text[end - 1] in "Xx" and end - start != 18:
                end -= 1  # The x of an extension.
            elif _is_letter(text[end : end + 1]) and not _WORD_AFTER.match(text, end):
                continue
            if start >= covered and (kind := _classify(text, start, end, kinds, regions)):
                covered = end
                if kind in kinds:
                    yield kind, start, end


def _is_letter(char: str) -> bool:
    return char.isascii() and char.isalpha()


def _classify(
    text: str, start: int, end: int, kinds: Collection[Kind], regions: tuple[str, ...]
) -> Kind | None:
    number = text[start:end]
    if not 9 <= len(number) <= 24 or ("+" not in number and len(_digits(number)) < 9):
        return None
    if _CHINESE_ID.fullmatch(number) and _is_chinese_id(number):
        return "chinese_id"
    before = text[max(0, start - _CONTEXT_CHARS) : start]
    if number.isdigit() and _REFERENCE_CUE.search(before):
        return None
    if _CARD.fullmatch(number) and _is_card(_digits(number), before):
        return "card"
    if "phone" not in kinds:
        return None
    if "+" in number:
        return "phone" if _is_phone(number, ("ZZ",)) else None
    if "CN" in regions and _CHINESE_MOBILE.fullmatch(number):
        hinted = not number.isdigit() or _HAN.search(before + text[end : end + _CONTEXT_CHARS])
        other = _OTHER_BEFORE.search(before) or _OTHER_AFTER.match(text, end)
        if (hinted or not other) and _is_phone(number, ("CN",)):
            return "phone"
    # Any other bare run of digits is far more often an id or an amount, so it needs a hint.
    hinted = _PHONE_LAYOUT.fullmatch(number) or _PHONE_CUE.search(before)
    return "phone" if hinted and _is_phone(number, regions) else None


def _digits(number: str) -> str:
    return _NOT_DIGIT.sub("", number)


def _is_card(digits: str, before: str) -> bool:
    from stdnum import luhn

    issued = _ISSUED.fullmatch(digits) or (digits[0] != "0" and _CARD_CUE.search(before))
    return bool(issued and luhn.is_valid(digits))


def _is_chinese_id(number: str) -> bool:
    from stdnum.cn import ric
    from stdnum.exceptions import ValidationError

    # The birth place is not looked up: districts are renamed, and their people keep their numbers.
    try:
        ric.get_birth_date(number)
    except ValidationError:
        return False
    return bool(ric.calc_check_digit(number) == number[-1].upper())


@lru_cache(maxsize=1024)
def _is_phone(number: str, regions: tuple[str, ...]) -> bool:
    import phonenumbers

    for region in regions:
        try:
            parsed = phonenumbers.parse(number, region)
        except phonenumbers.NumberParseException:
            continue
        # Most digits are valid somewhere once a trunk prefix is imagined in front of them.
        dialled = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
        if phonenumbers.is_valid_number(parsed) and _digits(number).endswith(
            _digits(dialled) if region != "ZZ" else ""
        ):
            kind = phonenumbers.PhoneNumberType
            # A hotline belongs to no person.
            return phonenumbers.number_type(parsed) not in (kind.TOLL_FREE, kind.SHARED_COST)
    return False
