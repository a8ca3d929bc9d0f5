"""How GitHub's Threads and Addresses are named."""

import re
from typing import NamedTuple

from schemas.address import Address
from schemas.ids import SourceId, ThreadKey, scoped
from schemas.settings.github import REPO_PATTERN

# Keys of an Address's `extra`. The first two hold the id of a review thread's first comment.
REPLY_IN = "replyIn"
RESOLVE = "resolve"
COMMIT = "commit"

_REF = re.compile(rf"({REPO_PATTERN})#([0-9]{{1,10}})")


class Ref(NamedTuple):
    """An issue or a pull request."""

    repo: str  # in lower case
    number: int

    @classmethod
    def parse(cls, text: str) -> "Ref | None":
        match = _REF.fullmatch(text)
        return cls(match[1].lower(), int(match[2])) if match else None

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"

    @property
    def issue(self) -> str:
        return f"/repos/{self.repo}/issues/{self.number}"

    @property
    def pull(self) -> str:
        return f"/repos/{self.repo}/pulls/{self.number}"

    def thread(self, source: SourceId) -> ThreadKey:
        return scoped(source, str(self))

    def address(self, source: SourceId, message: str | None = None, **extra: str) -> Address:
        """`message` is the path that takes its reactions or, for a review, which has none, its node id."""
        return Address(thread=self.thread(source), channel=str(self), message=message, extra=extra)
