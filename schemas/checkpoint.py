"""A checkpoint: the work in one of a Ticket's checkouts as a turn left it, and what it changed."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Literal, NamedTuple

from schemas.base import Value
from schemas.pull_request import PullBranch

MAX_CHECKPOINT_BYTES = 32 * 2**20
MAX_PATCH_BYTES = 8 * 2**20  # so that it can be posted as a file
MAX_FILES = 20_000  # that one diff lists, and that one checkpoint takes uncommitted
BUNDLE_REF = "refs/threadwork/checkpoint"  # its history has the work, and its tree the Git LFS objects


class Tally(Value):
    files: int = 0
    added: int = 0  # lines
    removed: int = 0

    @classmethod
    def of(cls, parts: Iterable["Tally"]) -> "Tally":
        parts = list(parts)
        return cls(**{name: sum(getattr(part, name) for part in parts) for name in cls.model_fields})


class FileChange(Value):
    path: str
    old_path: str | None = None  # of one that was renamed
    status: Literal["added", "deleted", "modified", "renamed"]
    added: int = 0
    removed: int = 0
    binary: bool = False  # or too large to compare by lines
    patch: str | None = None  # None: it is past MAX_PATCH_BYTES


class Diff(Value):
    """It has no configured secret in it."""

    tally: Tally = Tally()
    files: tuple[FileChange, ...] = ()


class Checkpoint(Value):
    repo: str  # among `Settings.every_repo`
    title: str  # as people write it: `acme/web`
    url: str
    folder: str  # of the checkout, within the working directory
    branch: str  # the one that the Ticket pushes
    base: str
    pull: PullBranch | None = None  # someone's pull request, whose branch that is
    start: str  # the commit that was checked out
    pushed: str | None = None  # the last commit that the Ticket pushed
    head: str
    on: str | None = None  # the branch that HEAD names
    work: str  # `head`, or a commit on top of it with all that was not committed
    refs: dict[str, str] = {}  # the branches that the Ticket wrote on, and its last stash
    unpushed: bool = False  # it has work that the remote has never had
    has_bundle: bool = False  # False: the remote has all of it
    left_out: tuple[str, ...] = ()  # the first few paths
    left_out_count: int = 0
    with_secrets: tuple[str, ...] = ()  # the first few of the paths that were left out for a secret in them
    squashed: bool = False  # its commits were too large or had a secret, so it has only their changes
    changed: Tally = Tally()  # by its turn

    @property
    def is_whole(self) -> bool:
        return not (self.left_out_count or self.with_secrets or self.squashed)


class Snapshot(NamedTuple):
    """A Checkpoint with its contents."""

    checkpoint: Checkpoint
    bundle: bytes  # as `git bundle` makes it
    of_turn: Diff = Diff()
    of_ticket: Diff = Diff()


class Bundle(NamedTuple):
    rests_on: list[str]  # commits that it does not have
    tip: str  # of BUNDLE_REF
    pack: bytes

    @classmethod
    def read(cls, content: bytes) -> "Bundle":
        header, _, pack = content.partition(b"\n\n")
        _, *needed, tip = (line.partition(b" ")[0].decode() for line in header.split(b"\n"))
        return cls([commit.removeprefix("-") for commit in needed], tip, pack)


class Unsaved(NamedTuple):
    """A checkout of which no checkpoint could be made."""

    folder: str
    title: str
    problem: str


KeepCheckpoint = Callable[[Snapshot | Unsaved], Awaitable[None]]


class CheckoutChanges(Diff):
    checkpoint: Checkpoint
    turn: int  # that made the checkpoint
    pull_request: str | None = None  # its link
    command: str  # with which a person takes the work over
    problem: str | None = None  # why a later turn's work is not in it


class Changes(Value):
    """What a Ticket has changed, in all or in one turn."""

    ticket_id: str
    turn: int | None = None
    turns: dict[int, Tally] = {}  # those that changed files
    checkouts: tuple[CheckoutChanges, ...] = ()

    @property
    def tally(self) -> Tally:
        return Tally.of(checkout.tally for checkout in self.checkouts)

    @property
    def patch(self) -> str:
        """For `git apply`, which skips the lines between files. With several checkouts, one names each."""
        parts = []
        for checkout in self.checkouts:
            if checkout.files and len(self.checkouts) > 1:
                parts.append(f"# {checkout.checkpoint.title}\n")
            parts += (file.patch for file in checkout.files if file.patch)
        return "".join(parts)

    @property
    def not_in_patch(self) -> int:
        """How many files are past its limits."""
        return self.tally.files - sum(bool(file.patch) for it in self.checkouts for file in it.files)
