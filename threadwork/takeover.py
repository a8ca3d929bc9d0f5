"""Brings a Ticket's checkpoint into a person's own clone, which is the current directory."""

import io
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from schemas.checkpoint import Bundle, Changes, CheckoutChanges
from schemas.phrases.render import render
from schemas.settings.repo import full_name, url_of_fork
from threadwork.api_client import ApiClient, segment
from threadwork.cli.output import inert
from threadwork.errors import UserError
from workflows.rules.changes import gaps

_LARGE_OBJECT = re.compile(r"\d+ blob (\w+)\t([0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64})")


def take_over(api: ApiClient, changes: Changes, repo: str | None, branch: str | None) -> Iterator[str]:
    """Yields what the person is told. It drops no commit and no change of theirs."""
    if _git("rev-parse", "--is-inside-work-tree", check=False) != "true":
        raise UserError("This folder is not in a git repository; run this in your own clone.")
    chosen, remote = _choose(changes, repo)
    saved = chosen.checkpoint
    branch = branch or saved.branch
    if _git("check-ref-format", "--branch", branch, check=False) != branch:
        raise UserError(f"{branch!r} cannot name a branch; give another with --branch.")
    bundle = None
    if saved.has_bundle:
        content = io.BytesIO()
        api.download(
            f"/tickets/{segment(changes.ticket_id)}/bundle", content, turn=chosen.turn, folder=saved.folder
        )
        bundle = Bundle.read(content.getvalue())
    _fetch(remote, bundle.rests_on if bundle else [saved.work])
    if bundle:
        _unpack(bundle)
    # What was pushed since, by this person or another, is part of the work so far.
    pushed = f"refs/remotes/{remote}/{saved.branch}"
    tip = _git("rev-parse", pushed) if _contains(pushed, saved.work) else saved.work
    _switch(branch, tip)
    theirs, fork = (saved.pull.branch, saved.pull.fork) if saved.pull else (saved.branch, None)
    if fork:
        remote = url_of_fork(_git("remote", "get-url", "--", remote), fork)
    _git("config", f"branch.{branch}.remote", remote)
    _git("config", f"branch.{branch}.merge", f"refs/heads/{theirs}")

    yield f"You are on {branch}, with the work of {changes.ticket_id} as of its turn {chosen.turn}."
    if tip == saved.work != saved.head:
        yield "The last commit has what the agent had not committed."
    if fork:
        yield f"It has code from the fork {fork}; read that before you run it."
    if saved.on != saved.branch:
        yield f"The agent was on {saved.on or 'a detached HEAD'}, and that is what you have."
    yield from (render(phrase) for phrase in gaps(saved, chosen.problem))
    push = ("git", "push") if branch == theirs else ("git", "push", remote, f"HEAD:{theirs}")
    yield f"After `{shlex.join(push)}`, the agent has your commits at its next turn."


def _choose(changes: Changes, repo: str | None) -> tuple[CheckoutChanges, str]:
    """The checkout, and this clone's remote for it."""
    if not changes.checkouts:
        raise UserError(
            f"{changes.ticket_id} has no checkpoint: it has no repository, or no turn has ended yet."
        )
    names = ", ".join(it.checkpoint.title for it in changes.checkouts)
    meant = [
        it
        for it in changes.checkouts
        if repo is None or repo.lower() in (it.checkpoint.repo.lower(), full_name(it.checkpoint.url))
    ]
    if not meant:
        raise UserError(f"{changes.ticket_id} has no checkout of {repo!r}; it has {names}.")
    remotes = {full_name(_git("remote", "get-url", "--", name)): name for name in _git("remote").splitlines()}
    for checkout in meant:
        if remote := remotes.get(full_name(checkout.checkpoint.url)):
            return checkout, remote
    url = meant[0].checkpoint.url
    raise UserError(
        f"This clone has no remote for {', '.join(full_name(it.checkpoint.url) for it in meant)}; run this in "
        f"one that has, or first `git remote add upstream {shlex.quote(url)}`."
    )


def _fetch(remote: str, commits: Sequence[str]) -> None:
    """A shallow clone, or one of a single branch, does not get them all by itself."""
    _git("fetch", "-q", "--", remote)
    if missing := [commit for commit in commits if not _contains(commit, commit)]:
        _git("fetch", "-q", "--", remote, *missing)


def _unpack(bundle: Bundle) -> None:
    _run(("index-pack", "--fix-thin", "--stdin"), bundle.pack)
    large = Path(_git("rev-parse", "--path-format=absolute", "--git-common-dir"), "lfs/objects")
    for blob, name in _LARGE_OBJECT.findall(_git("ls-tree", "-r", "--full-tree", bundle.tip)):
        if not (large / name).exists():
            (large / name).parent.mkdir(parents=True, exist_ok=True)
            (large / name).write_bytes(_run(("cat-file", "blob", blob)))


def _switch(branch: str, tip: str) -> None:
    """A branch that is there already moves on, unless the person has committed on it."""
    ref, mark = f"refs/heads/{branch}", f"branch.{branch}.threadworkCheckpoint"
    present = _git("rev-parse", "-q", "--verify", ref, check=False)
    if present and not _contains(tip, ref) and present != _git("config", mark, check=False):
        raise UserError(
            f"Your branch {branch} has commits of its own, and is left as it is; give another with --branch."
        )
    _git("switch", "-q", "-C", branch, tip)
    _git("config", mark, tip)


def _contains(later: str, earlier: str) -> bool:
    return _git("merge-base", later, earlier, check=False) == _git("rev-parse", earlier, check=False) != ""


def _git(*arguments: str, check: bool = True) -> str:
    return _run(arguments, check=check).decode(errors="replace").strip()


def _run(arguments: Sequence[str], stdin: bytes = b"", check: bool = True) -> bytes:
    # A project may keep its hooks among its files, where the agent could have changed them.
    command = ["git", "-c", f"core.hooksPath={os.devnull}", *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    except FileNotFoundError:
        raise UserError("git is not on the PATH; install it.") from None
    if done.returncode and check:
        raise UserError(inert(f"`git {arguments[0]}` failed: {done.stderr.decode(errors='replace').strip()}"))
    return b"" if done.returncode else done.stdout
