"""Recognises a bare thanks or emoji, which is not worth reviving a Ticket for."""

import re
import unicodedata

MAX_CHARS = 80

_EMOJI_MARKUP = re.compile(r"<a?:\w+:\d+>|:[a-z_][a-z0-9_+-]*:|:\+1:")
# "ok" and "yes" are absent on purpose: they may be the answer to a question.
_THANKS = re.compile(
    r"((ok|okay|great|perfect|nice|cool|awesome|many) )?"
    r"(thanks?|thank you|thx|ty|tyvm|cheers|谢谢你?|多谢|感谢|辛苦了)"
    r"( (a lot|so much|very much|again|all))?"
)


def is_bare_thanks(text: str) -> bool:
    if not text.strip() or len(text) > MAX_CHARS or "?" in text or "\N{FULLWIDTH QUESTION MARK}" in text:
        return False
    bare = _EMOJI_MARKUP.sub(" ", text.lower())
    words = " ".join("".join(char if char.isalnum() else " " for char in bare).split())
    has_emoji = bare != text.lower() or any(unicodedata.category(char) == "So" for char in text)
    return bool(_THANKS.fullmatch(words)) if words else has_emoji
