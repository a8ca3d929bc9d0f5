"""What is particular to a checkout of someone's pull request."""

import shlex
from collections.abc import Sequence

from executors.confinement.sandbox import Sandbox
from executors.directory import Checkout, TicketDirectory
from executors.errors import TurnFailed
from executors.repositories.clone import Clone
from executors.repositories.mirror import Mirror, Tips
from executors.turn_setup import TurnSetup
from schemas.checkpoint import Snapshot
from schemas.ids import branch_of
from schemas.pull_request import FORK_BRANCH, PullBranch
from schemas.settings.repo import url_of_fork
from schemas.turn import Turn

# Commits that are only replayed are other people's.
_CREDIT = """#!/bin/sh
for state in CHERRY_PICK_HEAD rebase-merge rebase-apply; do
    test -e "$(git rev-parse --git-path $state)" && exit 0
done
exec git interpret-trailers --in-place --if-exists addIfDifferent --trailer {trailer} "$1"
"""


def to_check_out(turn: Turn, repo: str | None, sandbox: Sandbox | None) -> PullBranch | None:
    """A fork's code is a stranger's, and `prepare` or the agent would run it."""
    pull = turn.groundwork.pull
    return pull if pull and pull.repo == repo and (sandbox or not pull.fork) else None


def require_confined(setup: TurnSetup, saved: Sequence[Snapshot]) -> None:
    """The Ticket may have been handed to another agent since. `saved` is about to be rebuilt."""
    has_fork = any(it.pull and it.pull.fork for it in setup.directory.checkouts())
    has_fork |= any(FORK_BRANCH.fullmatch(it.checkpoint.branch) and it.checkpoint.unpushed for it in saved)
    if has_fork and setup.sandbox is None:
        raise TurnFailed(
            f"This task has a fork's code, so only a confined agent may work on it. See `{setup.key('sandbox')}`."
        )


def aim(mirror: Mirror, directory: TicketDirectory, pull: PullBranch | None) -> Mirror:
    if pull and pull.fork:
        mirror.path, mirror.more = directory.fork_mirror, {pull.local: pull.ref}
    return mirror


def remote_of(mirror: Mirror, pull: PullBranch) -> Mirror:
    """A fork is on the same server, so the login goes nowhere new."""
    if not pull.fork:
        return mirror
    return Mirror(mirror.git, mirror.path, url_of_fork(mirror.url, pull.fork), mirror.authorization)


async def as_own(clone: Clone, checkout: Checkout, ticket_id: str, tips: Tips) -> Checkout:
    """The same checkout, on the Ticket's own branch. That is offered to the pull request's, if it builds on it."""
    pull, own = checkout.pull, branch_of(ticket_id)
    assert pull is not None
    if await clone.run(("branch", "--show-current")) == checkout.branch:
        await clone.run(("update-ref", f"refs/heads/{own}", "HEAD"))
    builds_on_it = await clone.run(("for-each-ref", f"--contains={checkout.start}", f"refs/heads/{own}"))
    base = pull.branch if builds_on_it and not pull.fork and pull.branch in tips else checkout.base
    return checkout.model_copy(update={"branch": own, "base": base, "pushed": None})


async def credit(clone: Clone, co_author: str) -> None:
    await clone.add_hook(
        "prepare-commit-msg", _CREDIT.format(trailer=shlex.quote(f"Co-authored-by: {co_author}"))
    )
