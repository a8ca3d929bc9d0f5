"""Notes: what a team has told its agents to keep in mind, for a repository or a channel."""

from collections.abc import Iterable
from datetime import datetime

from schemas.base import Value
from schemas.ids import SourceId, scoped

MAX_NOTE_CHARS = 500
MAX_NOTES = 50  # in one scope

_REPO = "repo:"


class Note(Value):
    number: int  # what `/forget` takes
    scope: str  # `repo:<name>`, or a place as `<kind>:<account>:<id>`
    text: str
    sender: str
    sender_name: str
    at: datetime

    @property
    def repo(self) -> str | None:
        return repo_in(self.scope)


def repo_scope(name: str) -> str:
    return _REPO + name


def repo_in(scope: str) -> str | None:
    return scope.removeprefix(_REPO) if scope.startswith(_REPO) else None


def scopes_of(source: SourceId, places: Iterable[str], repos: Iterable[str]) -> list[str]:
    """All whose notes apply to work that was asked for in these places, on these repositories."""
    return [*map(repo_scope, repos), *(scoped(source, place) for place in places)]
