"""A pull request: as the place of a Ticket's work, and as the store shows it."""

import re
from typing import Literal

from schemas.base import Value
from schemas.ids import ThreadKey

FORK_BRANCH = re.compile(r"pull-\d+")  # as `PullBranch.local` names one


class PullBranch(Value):
    """Where a pull request's commits are."""

    thread: ThreadKey
    name: str  # as people write it: `acme/web#12`
    repo: str  # among `Settings.every_repo`
    branch: str
    base: str
    ref: str  # under which that repository has its commits, even a fork's
    fork: str | None = None  # the full name of the repository with the branch, if that is another

    @property
    def local(self) -> str:
        """The agent's name for the branch. A fork's own may be one that the repository has too."""
        return f"pull-{self.name.rpartition('#')[2]}" if self.fork else self.branch


class Groundwork(Value):
    """What the Sources know of a Ticket's work before a turn."""

    pull: PullBranch | None = None  # the open pull request that it was asked on, or given a link to
    briefing: str = ""  # on that, in other people's words
    no_push: str | None = None  # why this turn cannot push there
    co_author: str | None = None  # the requester, as git names people
    problem: str | None = None  # why it is not known whether there is such a pull request


class CheckResult(Value):
    name: str
    state: Literal["passed", "failed", "running", "cancelled"]
    link: str | None = None


class PullRecord(Value):
    """As the gateway last read it."""

    thread: ThreadKey
    name: str
    title: str
    link: str
    state: Literal["open", "merged", "closed"]
    checks: tuple[CheckResult, ...] = ()  # of its head, while a Ticket was open
