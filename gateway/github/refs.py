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
_PAGE = re.compile(rf"/({REPO_PATTERN})/(?:issues|pull)/([0-9]{{1,10}})(?:/[^?#]*)?(?:\?[^#]*)?(?:#(.*))?")
_ANCHOR = re.compile(r"(issuecomment-|pullrequestreview-|discussion_r|r)([0-9]{1,20})")
_KINDS = {"issuecomment-": "comment", "pullrequestreview-": "review", "discussion_r": "inline", "r": "inline"}

Anchor = tuple[str, int]  # of a conversation: a comment, a review or an inline comment, and its id


def repo_of(place: str) -> str:
    """Of an issue, a branch or the repository itself."""
    return re.split("[#@]", place)[0].lower()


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

    @property
    def places(self) -> tuple[str, str]:
        return str(self), self.repo

    def thread(self, source: SourceId) -> ThreadKey:
        return scoped(source, str(self))

    def address(self, source: SourceId, message: str | None = None, **extra: str) -> Address:
        """`message` is the path that takes its reactions or, for a review, which has none, its node id."""
        return Address(thread=self.thread(source), channel=str(self), message=message, extra=extra)


class Link(NamedTuple):
    """The address of an issue's or a pull request's page."""

    ref: Ref
    anchor: Anchor | None

    @classmethod
    def parse(cls, site: str, url: str) -> "Link | None":
        if not (url.lower().startswith(site) and (page := _PAGE.fullmatch(url, len(site)))):
            return None
        anchor = _ANCHOR.fullmatch(page[3] or "")
        return cls(
            Ref(page[1].lower(), int(page[2])), (_KINDS[anchor[1]], int(anchor[2])) if anchor else None
        )
