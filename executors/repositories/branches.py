"""Gives a Ticket its own branch of a repository, keeps it up to date, and pushes it.

A `git worktree` shares its refs, config and hooks, so every agent would need to write to the mirror. A Ticket
gets a repository of its own instead, which is filled from the mirror and can only read it.
"""

import asyncio
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from executors.confinement.choice import Sandboxes
from executors.directory import Checkout, TicketDirectory
from executors.errors import TurnFailed
from executors.repositories import lfs, news, pulls, pushing, submodules
from executors.repositories.clone import Clone, Command, saving
from executors.repositories.git import Git, GitFailed
from executors.repositories.mirror import Mirror, Tips
from executors.repositories.mirrors import Mirrors
from executors.trees import Trees
from executors.turn_setup import TurnSetup
from schemas.deployment import Deployment
from schemas.ids import branch_of
from schemas.phrase import say
from schemas.ports import AllowPush, GitCredentials, PushRefused
from schemas.settings.repo import RepoSettings, config_key
from schemas.turn import Pushed

PUSH_TIMEOUT_SECONDS = 600
REFRESH_TIMEOUT_SECONDS = 60
COMMITTER_EMAIL = "threadwork@localhost"


class Fetched(NamedTuple):
    clone: Clone
    tips: Tips | None  # None: the remote was not reached
    notes: list[str]  # for the agent


class Branches:
    def __init__(
        self, deployment: Deployment, trees: Trees, sandboxes: Sandboxes, credentials: GitCredentials | None
    ) -> None:
        self._repos = deployment.settings.every_repo
        self._mirrors = Mirrors(deployment, credentials)
        self._trees, self._sandboxes = trees, sandboxes

    def objects_of(self, url: str) -> Path:
        """What a directory's first checkout borrows."""
        return self._mirrors.path_of(url) / "objects"

    async def check_out(self, setup: TurnSetup, name: str, folder: str, *, borrow: bool) -> Fetched:
        """Its notes say which submodules and large files are missing."""
        setup.host.progress(say("stage_fetching"))
        repo, seconds = self._repos[name], setup.agent.prepare_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._check_out(setup, name, repo, folder, borrow)
        except TimeoutError:
            raise TurnFailed(
                f"Fetching {repo.url} took more than {seconds:g} seconds. "
                f"Try again, or raise `{setup.key('prepareTimeoutSeconds')}`."
            ) from None
        except GitFailed as failure:
            raise TurnFailed(
                f"{repo.url} could not be checked out. Check `{config_key(name)}` and its `token`.\n\n{failure}"
            ) from None

    async def refresh(self, directory: TicketDirectory, checkout: Checkout) -> Fetched:
        """It fails no turn: the agent is told instead."""
        git = Git(self._trees, directory)
        clone = self._clone(Mirror(git, checkout.mirror, checkout.url, None), checkout.folder)
        try:
            async with asyncio.timeout(REFRESH_TIMEOUT_SECONDS):
                mirror = await self._mirrors.for_fetching(git, checkout.url, self._settings_of(checkout))
                mirror = pulls.aim(mirror, directory, checkout.pull)
                return await self._refresh(directory, self._clone(mirror, checkout.folder), checkout)
        except TimeoutError:
            cause = f"It took more than {REFRESH_TIMEOUT_SECONDS} seconds."
        except GitFailed as failure:
            cause = str(failure)
        return Fetched(clone, None, [f"It could not be fetched, so `origin/*` may be out of date: {cause}"])

    async def push(
        self,
        directory: TicketDirectory,
        credentials: GitCredentials,
        repo: str | None,
        allow: AllowPush | None,
    ) -> Pushed:
        checkout = self._to_push(directory, repo)
        if allow and checkout.pull and checkout.is_on_pull:
            await allow(checkout.pull)
        if not directory.share_claim():
            raise PushRefused("This Ticket has been stopped.")
        try:
            async with asyncio.timeout(PUSH_TIMEOUT_SECONDS):
                with tempfile.TemporaryDirectory(dir=directory.root, prefix="push-") as stage:
                    return await self._push(directory, checkout, credentials, Path(stage), own=allow is None)
        except TimeoutError:
            raise PushRefused(f"The push took more than {PUSH_TIMEOUT_SECONDS} seconds. Try again.") from None
        except (GitFailed, TurnFailed, OSError) as failure:
            raise PushRefused(f"The branch `{checkout.branch}` could not be pushed.\n\n{failure}") from None

    async def _check_out(
        self, setup: TurnSetup, name: str, repo: RepoSettings, folder: str, borrow: bool
    ) -> Fetched:
        directory, branch = setup.directory, branch_of(setup.turn.ticket_id)
        groundwork, pull = setup.turn.groundwork, pulls.to_check_out(setup.turn, name, setup.sandbox)
        if groundwork.problem:  # or it would work on the wrong branch
            raise TurnFailed(
                f"The pull request could not be read, so nothing was checked out. {groundwork.problem}"
            )
        mirror = await self._mirrors.for_fetching(Git(self._trees, directory), repo.url, repo)
        mirror = pulls.aim(mirror, directory, pull)
        tips, base = await mirror.fetch_with_base(pull.base if pull else repo.base)
        clone = self._clone(mirror, folder)
        if pull and branch not in tips:
            branch = await mirror.base_among(tips, pull.local)
        trusted = tips.get(base) or await mirror.empty_root()
        start = tips.get(branch, trusted)  # a revived Ticket continues from what it pushed
        checkout = Checkout(
            url=repo.url,
            mirror=mirror.path,
            branch=branch,
            base=base,
            start=start,
            name=name,
            folder=folder,
            pull=pull,
        )
        directory.save_checkout(checkout.model_copy(update={"stage": "begun"}))
        commands = [clone.fetching(start), ("checkout", "-q", "-B", branch, start), saving("start", start)]
        if tips:
            commands += [
                _naming_base(base),
                ("branch", "-q", "-f", "--track", base, f"refs/remotes/origin/{base}"),
            ]
        if not {".gitconfig", ".config/git/config"} & set(setup.agent.home_files):
            commands += [
                ("config", "--", "user.name", setup.agent.label or setup.turn.agent_id),
                ("config", "user.email", COMMITTER_EMAIL),
            ]
        await clone.create(*commands, *lfs.configuring(), borrow=borrow)
        if groundwork.co_author:
            await pulls.credit(clone, groundwork.co_author)
        notes = await self._fetch_parts(clone, trusted, start, check_out=True)
        directory.save_checkout(checkout.model_copy(update={"stage": "checked_out", "told": tips}))
        return Fetched(clone, tips, notes)

    async def _refresh(self, directory: TicketDirectory, clone: Clone, checkout: Checkout) -> Fetched:
        tips = await clone.mirror.fetch()
        if tips == checkout.told and not os.path.lexists(directory.work / checkout.folder / ".gitmodules"):
            return Fetched(clone, tips, [])
        before, checkout = checkout, await self._level(directory, clone, checkout, tips)
        notes = await news.moves(clone.mirror, checkout, tips)
        if checkout.base != before.base:
            notes.append(f"`{before.base}` is gone, and your base is now `{checkout.base}`.")
        if trusted := tips.get(checkout.base):
            notes += await self._fetch_parts(
                clone, trusted, tips.get(checkout.branch, trusted), check_out=False
            )
        return Fetched(clone, tips, notes)

    async def _fetch_parts(self, clone: Clone, trusted: str, own: str, *, check_out: bool) -> list[str]:
        problems = [problem async for problem in submodules.update(clone, self._mirrors, trusted)]
        try:
            await lfs.fetch(clone, trusted, own, check_out=check_out)
        except GitFailed as failure:
            problems.append(f"Its Git LFS files could not be fetched, and may be only pointers: {failure}")
        return problems

    async def _level(
        self, directory: TicketDirectory, clone: Clone, checkout: Checkout, tips: Tips
    ) -> Checkout:
        """Bring the clone's `origin/*` level with the mirror, and follow a base that was renamed."""
        if tips and checkout.base not in tips:
            repo = self._settings_of(checkout)
            with suppress(GitFailed):  # the agent hears that its base was deleted
                base = await clone.mirror.base_among(tips, repo.base if repo else None)
                checkout = directory.change_checkout(checkout.folder, base=base)
        saved = {"start": checkout.start, "pushed": checkout.pushed}
        await clone.run(
            clone.fetching(),
            *(saving(name, commit) for name, commit in saved.items() if commit),
            *([_naming_base(checkout.base)] if checkout.base in tips else []),
        )
        return checkout

    async def _push(
        self,
        directory: TicketDirectory,
        checkout: Checkout,
        credentials: GitCredentials,
        stage: Path,
        *,
        own: bool,
    ) -> Pushed:
        mirror = await self._mirrors.for_pushing(Git(self._trees, directory), checkout.url, credentials)
        mirror = pulls.aim(mirror, directory, checkout.pull)
        tips, clone = await mirror.fetch(), self._clone(mirror, checkout.folder)
        before = checkout = await self._level(directory, clone, checkout, tips)
        if own and checkout.is_on_pull:
            checkout = await pulls.as_own(clone, checkout, directory.root.name, tips)
        head = await pushing.push(clone, self._mirrors, checkout, tips, stage)
        if (
            checkout.branch != before.branch
            and await clone.run(("branch", "--show-current")) == before.branch
        ):
            await clone.run(("symbolic-ref", "HEAD", f"refs/heads/{checkout.branch}"))
        told = None if checkout.told is None else checkout.told | {checkout.branch: head}
        directory.change_checkout(
            checkout.folder, branch=checkout.branch, base=checkout.base, pushed=head, told=told
        )
        await clone.run(
            ("update-ref", f"refs/remotes/origin/{checkout.branch}", head), saving("pushed", head)
        )
        left_out = await pushing.left_out(clone, head)
        return Pushed(
            url=checkout.url, branch=checkout.branch, base=checkout.base, head=head, left_out=left_out
        )

    def _to_push(self, directory: TicketDirectory, repo: str | None) -> Checkout:
        checkouts = [checkout for checkout in directory.checkouts() if checkout.stage != "begun"]
        if not checkouts:
            raise PushRefused("This Ticket has no repository of Threadwork's making; its agent needs `repo`.")
        meant = [checkout for checkout in checkouts if repo is None or checkout.is_called(repo)]
        if len(meant) != 1:
            names = ", ".join(checkout.title for checkout in checkouts)
            raise PushRefused(f"Give `repo`, as one of this Ticket's checkouts: {names}.")
        return meant[0]

    def _settings_of(self, checkout: Checkout) -> RepoSettings | None:
        repo = self._repos.get(checkout.name)
        return repo if repo and repo.url == checkout.url else None

    def _clone(self, mirror: Mirror, folder: str) -> Clone:
        return Clone(mirror.git, self._sandboxes.bare(), folder, mirror)


def _naming_base(base: str) -> Command:
    return ("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{base}")
