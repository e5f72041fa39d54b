"""A short reply to a yes-or-no question, as the statement that it makes."""

import re

_YES = re.compile(r"(?:yes|yep|yeah|是的?|可以的?|能|对的?|有的?)[.!。！]?", re.IGNORECASE)
_NO = re.compile(r"(?:no|nope|不是|不可以|不能|不行|没有)[.!。！]?", re.IGNORECASE)
# A yes with a time or a price that has no verb of its own, as in "Yes, within 30 days".
_QUALIFIED = re.compile(
    r"(?P<reply>[^,，]+)[,，] ?(?P<qualifier>"
    r"(?:within|for|from|until|up to|in|at|by)(?: \S+){1,4}?|.{1,6}(?:内|[之以]前))[.!。！]?"
)
_ENGLISH = re.compile(
    r"(?P<verb>is|are|was|were|can|could|do|does|did|will|should|may|has|have) "
    r"(?P<subject>(?:(?:the|my|your|this|an?) )?\S+) (?P<rest>[^?]{1,200})\?",
    re.IGNORECASE,
)
_CHINESE = re.compile(
    r"(?:请问)?(?P<subject>.{0,40}?)(?P<rest>(?:可以|能|支持|需要|包|含|是|有).{0,40})吗[？?]?"
)


def is_bare_answer(text: str) -> bool:
    return bool(_YES.fullmatch(text) or _NO.fullmatch(text))


def stated_by(answer: str, question: str) -> str | None:
    """None unless the answer is a bare no or yes, perhaps qualified, to a plain question."""
    qualifier = ""
    if (parts := _QUALIFIED.fullmatch(answer)) and _YES.fullmatch(parts["reply"]):
        answer, qualifier = parts["reply"], parts["qualifier"].rstrip(".!")
    if not is_bare_answer(answer):
        return None
    is_no = bool(_NO.fullmatch(answer))
    if asked := _ENGLISH.fullmatch(question.strip()):
        words = asked["subject"], asked["verb"].lower(), "not" * is_no, asked["rest"], qualifier
        return f"{' '.join(filter(None, words))}."
    if asked := _CHINESE.fullmatch(question.strip()):
        negation = "没" if asked["rest"].startswith("有") else "不"
        return f"{asked['subject']}{qualifier}{negation * is_no}{asked['rest']}。"
    return None
