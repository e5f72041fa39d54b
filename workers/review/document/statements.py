"""The parts of an output that assert something: not courtesies, refusals, questions or code."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from remand.rules.text.sentences import split_sentences
from remand.schemas.content import Text
from remand.workers.review.document.passages import pieces
from remand.workers.review.document.records import key_words, read_fields, unescape

_MAX_CHARS = 600
_PROSE_KEYS = frozenset({"output", "text", "content", "answer", "response", "reply", "summary"})
_MATERIAL = (
    r"(?:passages?|context|sources?|documents?|documentation|articles?|texts?|information|data"
    r"|materials?|records?|knowledge base)"
)
_CODE = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(
    r"(?:[-*•+>#]+\s+|•|\(?\d{1,3}[.)]\s+|\d{1,2}、|(?:step|option|method) \d+[:.]\s*)++", re.I
)
_CITATION = re.compile(
    r"\[\^?\d{1,3}(?:, ?\d{1,3})*\]|【\d{1,3}】|\*\*|`"
    r"|\(?\b(?:(?:as )?(?:mentioned|stated|described|according) (?:in|to) |from |in |see )?"
    r"(?:passage|source|document)s? \d(?:(?:,| and|, and| &) (?:passage )?\d)*\b\)?"
    r"(?: (?:also )?(?:states|mentions|says|suggests|notes|explains)(?: that)?)?",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[;；，：！]\s*|[,:!]\s+|\s[-–—]\s|—|\s(?=(?:but|and|so|because)\s)|(?<=\bconfirm)\sthat\s|(?<=\bsay)\sthat\s|(?<=\byou)\sthat\s"
)
_TURN = re.compile(r"[;；]|\b(?:but|however|although|though|because)\b|但|不过|然而", re.IGNORECASE)
# A whole clause that says nothing about the world.
_COURTESY = re.compile(
    rf"""(?:(?:and|but|so|please|just)\ )*(?:
      (?:hi|hello|hey|dear|good\ (?:morning|afternoon|evening))(?:\ \w+){{0,2}}
    | sure(?:\ thing)?|certainly|of\ course|absolutely|ok(?:ay)?|great|alright|no\ problem
    | good\ news
    | unfortunately|however|therefore|in\ (?:summary|conclusion|short)|summary|answer|note|goodbye
    | (?:best|kind|warm)\ (?:regards|wishes)|regards|sincerely|cheers|good\ luck|enjoy|take\ care
    | you(?:'re|\ are)\ (?:very\ )?welcome|my\ pleasure|no\ worries|i\ see|got\ it|understood
    | (?:many\ )?thank(?:s|\ you)\b(?!\ to\b).* | have\ an?\ \w+\ (?:day|evening|weekend|trip)
    | (?:that(?:'s|\ is)\ an?\ |what\ an?\ )?(?:great|good|excellent)\ question
    | (?:(?:i|we)(?:'m|'re|\ am|\ are)\ )?(?:so\ |very\ |really\ |truly\ )?(?:sorry|afraid$)
        (?:\ (?:for|about|to\ hear)\b.*)?
    | (?:i|we)\ (?:\w+ly\ )?(?:apologi[sz]e|appreciate|understand\ (?:your|how))\b.*
    | (?:i\ |we\ )?hope\ (?:this|that|it|you)\b.*
    | (?:(?:i|we)(?:'m|'d|'ll|'re|\ am|\ would|\ will)\ )?(?:be\ )?(?:happy|glad|here)\ to\b.*
    | (?:let\ (?:me|us)\ know|feel\ free|do(?:n't|\ not)\ hesitate|let\ me\ (?:check|help|look))\b.*
    | i\ can\ (?:\w+ly\ )?help\b.*
    | (?:if|should)\ (?:you\ (?:have|need)\ (?:any|more|further)|there(?:'s|\ is)\ anything)\b.*
    | (?:based\ on|according\ to)\ (?:\w+\ ){{0,3}}{_MATERIAL}(?:\ (?:provided|given|you\ \w+))?
    | here(?:'s|\ is|\ are)\ (?:an?|the|my)\ (?:\w+\ ){{0,2}}(?:summary|overview|answer)\b.*
    | [您你]好.{{0,3}}|亲|尊敬的.{{0,6}}|好的|当然(?:可以)?|没问题|不客气|再见|遗憾的是|很遗憾
    | (?:非常|十分|很|真的|再次)?(?:抱歉|对不起|不好意思|感谢|谢谢|高兴|乐意).{{0,16}}
    | 祝[您你].*|希望.{{0,12}}(?:帮助|帮到).*|给[您你]带来.{{0,8}}|敬请谅解|请稍[等候].*
    | 如(?:果|若)?[您你]?还?(?:有|需).{{0,8}}(?:问题|疑问|帮助|需要).*
    | (?:请|欢迎|可以)?随时(?:联系|咨询|告诉|提问).*
    | 根据.{{0,8}}(?:资料|信息|文档|内容|材料)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# The start of an admission that the answer isn't known. It runs on to the next "but".
_REFUSAL = re.compile(
    rf"""(?:(?:and|but|so|that)\ )*(?:
      (?:(?:i|we)(?:'m|'re|\ am|\ are|\ was)?\ )(?:afraid\ i\ )?
        (?:unable\ to|not\ able\ to|can(?:'t|not|\ not)|could(?:n't|\ not)|d(?:o|id)(?:n't|\ not))
        \ (?:know|find|answer|say|tell|see|confirm|determine|verify|locate|(?:help|assist)\b
          |(?:have|provide|give)\ (?:\w+\ ){{0,3}}(?:information|details?|data|answer|access\ to))
    | i(?:'m|\ am)\ (?:not\ sure|not\ certain|unsure)|i\ (?:have|found)\ no\ information
    | unable\ to\ answer
    | (?:it\ is|it's)\ (?:not\ possible|impossible|difficult)\ to\ (?:answer|determine|say|provide)
    | (?:\w+\ ){{0,4}}{_MATERIAL}\ (?:\w+\ ){{0,3}}(?:do|does|did)(?:n't|\ not)\ (?:\w+ly\ )?
        (?:say|mention|provide|contain|specify|state|cover|include|give|address|list|offer)
    | there(?:'s|\ is|\ are)\ (?:no|not\ enough)\ (?:\w+\ )?(?:information|mention|details)
    | no\ (?:\w+\ )?information\ (?:is|was|about|on)
    | [^,]{{0,60}}\ (?:is|are)(?:n't|\ not)\ (?:\w+ly\ )?
        (?:mentioned|specified|stated|(?:provided|covered|given)\ in\ (?:\w+\ ){{0,2}}{_MATERIAL})
    | (?:所以|因此)?我们?(?:暂时|目前|也)?(?:不知道|不清楚|不确定
        |(?:无法|不能)(?:回答|确定|确认|判断|找到|提供.{{0,8}}信息))
    | .{{0,14}}(?:没有|未|没能|无法|暂无)(?:明确)?
        (?:提到|提及|找到|查到|说明|回答|确定|.{{0,10}}(?:信息|资料))
    | (?:i\ (?:recommend|suggest)\ |please\ |you\ (?:may|might)\ want\ to\ )
        (?:contact|reach|check|consult|ask)\w*\ [a-z\ ']*[.!]?$
    | (?:建议[您你]?|请)(?:联系|咨询)[一-鿿]{{0,12}}。?$
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FIGURE = re.compile(r"\d(?!\d*[ -]words?\b)")


class Statement(NamedTuple):
    """A span of the text at `path`. `text` is that span, and `plain` is it without markup.

    `label` is the key of a value in JSON, which says what the value is about.
    """

    path: str
    start: int
    end: int
    text: str
    plain: str
    label: str = ""


def find_statements(texts: Iterable[Text]) -> Iterator[Statement]:
    for path, text in texts:
        fields = read_fields(text)
        for item in fields:
            if item.is_string or item.raw[-1].isdigit():
                key = item.keys[-1] if item.keys else ""
                label = "" if key in _PROSE_KEYS else key_words(key)
                for start, end in _assertions(item.raw):
                    span = item.value_start + start, item.value_start + end
                    written = item.raw[start:end]
                    yield Statement(path, *span, written, _plain(unescape(written)), label)
        if not fields:
            key = next(part for part in reversed(path.split("/")) if not part.isdigit())
            label = "" if key in _PROSE_KEYS else key_words(key)
            for start, end in _assertions(text):
                yield Statement(path, start, end, text[start:end], _plain(text[start:end]), label)


def _plain(text: str) -> str:
    return " ".join(_CITATION.sub("", text).split()).lstrip(",: ")


def _assertions(text: str) -> Iterator[tuple[int, int]]:
    prose = _CODE.sub(lambda code: "\n" * len(code[0]), text).replace("’", "'")
    for sentence in split_sentences(prose):
        for start, end in pieces(prose, *sentence, _MAX_CHARS):
            if bullet := _BULLET.match(prose, start, end):
                start = bullet.end()
            is_question = prose.endswith(("?", "？"), start, end)
            if is_question and not _FIGURE.search(prose, start, end):
                continue
            first, last = _without_courtesies(prose[start:end])
            if first < last:
                yield start + first, start + last


def _without_courtesies(sentence: str) -> tuple[int, int]:
    """The span from the sentence's first clause that asserts something to its last."""
    kept: list[tuple[int, int]] = []
    start = 0
    while start < len(sentence):
        pause = _CLAUSE_END.search(sentence, start + 1)
        end, following = pause.span() if pause else (len(sentence), len(sentence))
        clause = sentence[start:end].strip(" .!。！*")
        if _REFUSAL.match(clause):
            turn = _TURN.search(sentence, end)
            following = turn.end() if turn else len(sentence)
            following += len(sentence[following:]) - len(sentence[following:].lstrip(" ,，"))
        elif clause and (not _COURTESY.fullmatch(clause) or _FIGURE.search(clause)):
            kept.append((start, end))
        start = following
    return (kept[0][0], kept[-1][1]) if kept else (0, 0)
