"""Brings work into an agent's checkout: a checkpoint's, or what a person has pushed to its branch."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from executors.checkpoints.making import Checkpoints
from executors.checkpoints.reader import Facts
from executors.directory import Checkout, TicketDirectory
from executors.errors import TurnFailed
from executors.repositories import lfs
from executors.repositories.branches import Fetched
from executors.repositories.clone import Clone, Command
from executors.repositories.git import GitFailed
from executors.turn_setup import TurnSetup
from schemas.checkpoint import Bundle, Checkpoint, Snapshot
from schemas.phrase import say
from schemas.phrases.render import render
from workflows.rules.changes import gaps

_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
_REBUILT = (
    "Your directory was lost, and your commits and uncommitted changes were rebuilt from the last checkpoint. "
    "Nothing is staged, no merge or rebase is under way, and the files that git ignores are as `prepare` made them."
)


class HistoryGone(Exception):
    """The remote no longer has a commit on which the checkpoint rests."""


async def rebuild(
    setup: TurnSetup,
    checkpoints: Checkpoints,
    saved: Sequence[Snapshot],
    barred: Sequence[Checkpoint],
    fetched: Mapping[str, Fetched],
) -> None:
    """Puts back what the remote lacks, into new checkouts, and tells people and the agent."""
    checkouts, rebuilt = {it.url: it for it in setup.directory.checkouts()}, False
    lost = [say("checkpoint_repo_gone", repo=it.title) for it in barred if it.unpushed]
    setup.checkouts.extend(map(render, lost))
    for snapshot in saved:
        checkpoint = snapshot.checkpoint
        checkout = checkouts[checkpoint.url]
        found = fetched[checkout.folder]
        if checkpoint.unpushed:
            setup.host.progress("Rebuilding the work from its checkpoint")
            try:
                await _restore(found.clone, snapshot)
            except HistoryGone as gone:
                lost.append(say("checkpoint_unusable", repo=checkout.title, commit=str(gone)[:12]))
                found.notes.append(render(lost[-1]))
                continue
            except GitFailed as failure:
                raise TurnFailed(
                    f"The work could not be rebuilt from its checkpoint. Try again.\n\n{failure}"
                ) from None
            rebuilt = True
            found.notes.append(_REBUILT)
            if checkpoint.pushed and checkpoint.pushed == (found.tips or {}).get(checkout.branch):
                checkout = setup.directory.change_checkout(checkout.folder, pushed=checkpoint.pushed)
        lost += gaps(checkpoint)
        found.notes.extend(map(render, gaps(checkpoint)))
        await checkpoints.begin_here(setup.directory, checkout, checkpoint.start)
    if rebuilt or lost or (saved and setup.turn.moved):
        await setup.host.tell("rebuilt", [say("rebuilt" if rebuilt else "directory_gone"), *lost])


async def _restore(clone: Clone, snapshot: Snapshot) -> None:
    """What was not committed is again not committed."""
    saved = snapshot.checkpoint
    bundle = Bundle.read(snapshot.bundle) if snapshot.bundle else None
    if needed := bundle.rests_on if bundle else [saved.work, *saved.refs.values()]:
        await _require(clone, needed)
        await clone.run(clone.fetching(*needed))
    if bundle:
        await clone.run(("index-pack", "--fix-thin", "--stdin"), stdin=bundle.pack)
        if await clone.run(("ls-tree", bundle.tip)):
            await clone.unpack("lfs/objects", await clone.output(("archive", bundle.tip)))
    await clone.run((*_NO_HOOKS, "checkout", "-q", "-f", "--detach", saved.work), *_large_files())
    await _move_submodules(clone)
    await clone.run(
        *(("update-ref", "--create-reflog", ref, commit) for ref, commit in saved.refs.items()),
        ("reset", "-q", saved.head),
        *([("symbolic-ref", "HEAD", f"refs/heads/{saved.on}")] if saved.on else []),
    )


async def catch_up(
    checkpoints: Checkpoints, directory: TicketDirectory, clone: Clone, checkout: Checkout, theirs: str
) -> list[str]:
    """Moves the agent's branch on to `theirs`, where that loses nothing. Returns what the agent is told."""
    origin, own = f"`origin/{checkout.branch}`", f"refs/heads/{checkout.branch}"
    with suppress(GitFailed):
        counts = await clone.run(("rev-list", "--left-right", "--count", f"{own}...{theirs}", "--"))
        ahead, behind = map(int, counts.split())
        if not behind:
            return []
        ours = None if ahead else await checkpoints.begin_here(directory, checkout)
        if ours and ours.on == checkout.branch:
            await _fast_forward(clone, ours, theirs)
            await checkpoints.begin_here(directory, checkout)
            return [
                f"Someone else pushed to {origin}, and your branch and files now have their work. "
                f"`git log -p {ours.head[:12]}..` shows it."
            ]
    return [f"Someone else pushed to your branch: merge {origin} before you go on."]


async def _fast_forward(clone: Clone, ours: Facts, theirs: str) -> None:
    trees = await clone.run(("log", "--format=%T", theirs, f"^{ours.head}"))
    is_whole = not (ours.left_out_count or ours.with_secrets or ours.squashed)
    is_clean = ours.work == ours.head
    # Whoever took the work over has committed what the agent had not, and git would call that a clash.
    if is_taken := is_whole and not is_clean and ours.tree in trees.split():
        await clone.run(
            (*_NO_HOOKS, "add", "-A"), (*_NO_HOOKS, "reset", "-q", "--hard", theirs), *_large_files()
        )
    else:
        await clone.run((*_NO_HOOKS, "merge", "-q", "--ff-only", theirs), *_large_files())
    if is_taken or (is_whole and is_clean):
        await _move_submodules(clone)


async def _require(clone: Clone, commits: list[str]) -> None:
    """A server may still give a commit that no branch has, as after a forced push."""
    mirror = clone.mirror
    found = await mirror.local("cat-file", "--batch-check", stdin="\n".join([*commits, ""]).encode())
    if missing := [line.split()[0] for line in found.splitlines() if line.endswith("missing")]:
        try:
            async with mirror.locked():
                await mirror.remote(mirror.path, "fetch", "-q", mirror.url, *missing)
        except GitFailed as failure:
            if not any(commit in str(failure) for commit in missing):
                raise
            raise HistoryGone(missing[0]) from None


async def _move_submodules(clone: Clone) -> None:
    """Or the agent's next commit would point them back. One that is new, or lacks its commit, stays behind."""
    with suppress(GitFailed):
        await clone.run((*_NO_HOOKS, "submodule", "--quiet", "update", "--no-fetch", "--recursive"))


def _large_files() -> list[Command]:
    return [("lfs", "checkout")] if lfs.installed() else []
