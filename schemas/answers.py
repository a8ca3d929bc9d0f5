"""Reads a person's words as an answer to a request for permission."""

import re
from collections.abc import Sequence

from schemas.permission import Answer
from schemas.phrases import en, zh

MAX_CHARS = 80

CHOICES: dict[Answer, str] = {"once": "allow_once", "task": "allow_for_task", "deny": "deny"}  # their phrases

_YES = (
    "yes|yeah|yep|yup|y|ok|okay|sure|fine|allow|allowed|allow it|approve|approved|go ahead|go for it|go on|do it|"
    "proceed|好|好的|好啊|是|是的|行|可以|同意|允许|批准|继续|没问题"
)
_NO = (
    "no|nope|nah|n|deny|denied|don t|do not|don t do it|don t do that|"
    "不|不行|不要|不用|不可以|不同意|不允许|拒绝|别|否"
)
_POLITE = "please|thanks|thank you|请|谢谢|吧"
_PLAIN: dict[Answer, re.Pattern[str]] = {
    "once": re.compile(rf"(?:(?:{_POLITE}) ?)?(?:{_YES})(?: (?:{_YES}|{_POLITE})|吧){{0,3}}"),
    "deny": re.compile(rf"(?:(?:{_POLITE}) ?)?(?:{_NO})(?: (?:{_NO}|{_POLITE})|吧){{0,3}}"),
}


def read_answer(text: str, choices: Sequence[str] = ()) -> Answer:
    """`choices` are the question's own, of which the first allows once and the last denies."""
    words = _words(text)
    if len(text) > MAX_CHARS or re.search("[?\N{FULLWIDTH QUESTION MARK}~]", text):
        return "other"
    for answer, key in CHOICES.items():
        if words in (_words(en.PHRASES[key]), _words(zh.PHRASES[key])):
            return answer
    if choices and words in (_words(choices[0]), _words(choices[-1])):
        return "once" if words == _words(choices[0]) else "deny"
    return next((answer for answer, plain in _PLAIN.items() if plain.fullmatch(words)), "other")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
