"""Pushes a Ticket's branch. The git that holds the credentials never opens the agent's repository."""

import re
from dataclasses import replace
from pathlib import Path

from executors.directory import Checkout
from executors.repositories import lfs, pulls, submodules
from executors.repositories.clone import NOT_SAVED, Clone
from executors.repositories.git import GitFailed
from executors.repositories.mirror import Tips
from executors.repositories.mirrors import Mirrors

MAX_NAMED_BRANCHES = 5

_ONLY = ("-q", "--no-follow-tags", "--recurse-submodules=no")


async def push(clone: Clone, mirrors: Mirrors, checkout: Checkout, tips: Tips, stage: Path) -> str:
    """Only a pack crosses over, into the empty `stage`. Returns the commit that the remote's branch now has."""
    git, mirror, ref = clone.git, clone.mirror, f"refs/heads/{checkout.branch}"
    head, theirs = await _committed(clone, checkout.branch), tips.get(checkout.branch, "")
    pull = checkout.pull if checkout.is_on_pull else None
    if pull and not theirs:
        raise GitFailed("It has been deleted.")
    if pull and head == theirs != checkout.pushed:
        advice = f"Commit your work on it first. {await left_out(clone, head)}"
        raise GitFailed(f"It has no commit that `origin/{checkout.branch}` lacks. {advice}".strip())
    if head == theirs:
        return head
    base = tips.get(checkout.base, checkout.start) if tips else await mirror.empty_root()
    known = list(dict.fromkeys(filter(None, (checkout.start, base, theirs))))
    wanted = "".join([f"{head}\n", *(f"^{commit}\n" for commit in known)]).encode()
    pack = await clone.output(("pack-objects", "-q", "--revs", "--local", "--stdout"), stdin=wanted)

    await git.local(stage, "init", "-q", "--bare", "--template=")
    (stage / "objects/info/alternates").write_text(f"{mirror.path / 'objects'}\n")
    (stage / "HEAD").write_text(f"{base}\n")
    await git.local(stage, "index-pack", "--strict", "--stdin", stdin=pack)
    # A Ticket may rewrite what it pushed itself, but never drop a commit that someone else added.
    replaceable = theirs == checkout.pushed and not pull
    if theirs and not replaceable and await git.local(stage, "rev-list", "-1", theirs, f"^{head}"):
        raise GitFailed(f"It has commits that yours lacks. Merge `origin/{checkout.branch}`, and push again.")
    if not theirs and not await git.local(stage, "rev-list", "-1", head, f"^{base}"):
        advice = f"Commit your work on it first. {await left_out(clone, head)}"
        raise GitFailed(f"It has no commit that `{checkout.base}` lacks. {advice}".strip())
    await submodules.check_pushed(clone, mirrors, base, head)
    if pull:  # with no force of any kind
        remote = pulls.remote_of(mirror, pull)
        await lfs.push(replace(clone, mirror=remote), stage, head, known)
        await remote.remote(stage, "push", *_ONLY, remote.url, f"{head}:refs/heads/{pull.branch}")
        return head
    await lfs.push(clone, stage, head, known)
    if not tips:  # first, since a server takes its first branch for the default
        await mirror.remote(stage, "push", *_ONLY, mirror.url, f"{base}:refs/heads/{checkout.base}")
    await mirror.remote(
        stage, "push", *_ONLY, f"--force-with-lease={ref}:{theirs}", mirror.url, f"{head}:{ref}"
    )
    return head


async def left_out(clone: Clone, head: str) -> str:
    """What else is in the clone, which the agent may take to have been pushed."""
    parts = (
        ["uncommitted changes"] if await clone.run(("--no-optional-locks", "status", "--porcelain")) else []
    )
    sources = await clone.run(("log", "--format=%S", "--branches", *NOT_SAVED, head, "--"))
    parts += [f"commits on `{name}`" for name in sorted(set(sources.split()))[:MAX_NAMED_BRANCHES]]
    return f"Not pushed: {', '.join(parts)}." if parts else ""


async def _committed(clone: Clone, branch: str) -> str:
    ref = f"refs/heads/{branch}"
    head = await clone.run(("for-each-ref", "--format=%(objectname)", ref))
    if not re.fullmatch(r"[0-9a-f]{40}", head):
        raise GitFailed(f"You have no such branch. Put your work on it with `git checkout -B {branch}`.")
    if await clone.run(("rev-list", "-1", "--ignore-missing", "HEAD", *NOT_SAVED, head, "--")):
        current = await clone.run(("branch", "--show-current"))
        where = f"`{current}`" if current else "a detached HEAD, as in an unfinished rebase"
        raise GitFailed(
            f"Your latest commits are on {where}, and this Ticket pushes only `{branch}`. Nothing was "
            "pushed. Merge or cherry-pick them onto that branch."
        )
    return head
