"""Gives a Ticket its own branch of a repository, and pushes that branch.

A `git worktree` shares its refs, config and hooks, so every agent would need to write to the mirror. A Ticket
gets a repository of its own instead, which borrows the mirror's objects and can only read them.
"""

import asyncio
import re
import tempfile
from base64 import b64encode
from pathlib import Path

from executors.confinement.choice import Sandboxes
from executors.directory import Checkout, TicketDirectory, branch_of
from executors.errors import TurnFailed
from executors.repositories.git import Git, GitFailed
from executors.repositories.mirror import Mirror
from executors.trees import Trees
from executors.turn_setup import TurnSetup
from schemas.deployment import Deployment
from schemas.ids import digest
from schemas.ports import GitCredentials, PushRefused
from schemas.settings.repo import RepoSettings
from schemas.turn import Pushed

PUSH_TIMEOUT_SECONDS = 600
COMMITTER_EMAIL = "threadwork@localhost"


class Branches:
    def __init__(
        self, deployment: Deployment, trees: Trees, sandboxes: Sandboxes, credentials: GitCredentials | None
    ) -> None:
        self._agents = deployment.settings.agents
        self._mirrors = (deployment.state_dir / "mirrors").resolve()
        self._trees, self._sandboxes, self._credentials = trees, sandboxes, credentials

    async def check_out(self, setup: TurnSetup, repo: RepoSettings) -> None:
        """Fill the Ticket's empty directory."""
        setup.host.progress("Fetching the repository")
        seconds = setup.agent.prepare_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                await self._check_out(setup, repo)
        except TimeoutError:
            raise TurnFailed(
                f"Fetching {repo.url} took more than {seconds:g} seconds. "
                f"Try again, or raise `{setup.key('prepareTimeoutSeconds')}`."
            ) from None
        except GitFailed as failure:
            raise TurnFailed(
                f"{repo.url} could not be checked out. Check `{setup.key('repo')}` and its `token`.\n\n{failure}"
            ) from None

    async def _check_out(self, setup: TurnSetup, repo: RepoSettings) -> None:
        git, work, branch = (
            Git(self._trees, setup.directory),
            setup.directory.work,
            branch_of(setup.turn.ticket_id),
        )
        path = self._mirrors / f"{digest(repo.url, length=16)}.git"
        authorization = _own(repo) or (await self._credentials(repo.url) if self._credentials else None)
        mirror = Mirror(git, path, repo.url, authorization)
        async with mirror.fetched() as tips:
            base = repo.base or await mirror.default_branch()
            if base not in tips:
                raise GitFailed(f"It has no branch `{base}`.")
            clone = ("clone", "-q", "--shared", "--no-checkout", "--template=", f"--branch={base}")
            await git.local(work, *clone, str(path), ".")
        start = tips.get(branch, tips[base])  # a revived Ticket continues from what it pushed
        await git.local(work, "checkout", "-q", "-B", branch, start)
        await git.local(work, "remote", "set-url", "origin", repo.url)
        await git.local(work, "remote", "set-head", "origin", "--", base)
        if not {".gitconfig", ".config/git/config"} & set(setup.agent.home_files):
            await git.local(work, "config", "--", "user.name", setup.agent.label or setup.turn.agent_id)
            await git.local(work, "config", "user.email", COMMITTER_EMAIL)
        setup.directory.save_checkout(
            Checkout(url=repo.url, mirror=path, branch=branch, base=base, start=start, pushed=None)
        )

    async def push(self, directory: TicketDirectory, credentials: GitCredentials) -> Pushed:
        if not (checkout := directory.checkout()):
            raise PushRefused("This Ticket has no repository of Threadwork's making; its agent needs `repo`.")
        if not directory.share_claim():
            raise PushRefused("This Ticket has been stopped.")
        repos = (
            agent.repo for agent in self._agents.values() if agent.repo and agent.repo.url == checkout.url
        )
        authorization = await credentials(checkout.url) or next(filter(None, map(_own, repos)), None)
        try:
            async with asyncio.timeout(PUSH_TIMEOUT_SECONDS):
                with tempfile.TemporaryDirectory(dir=directory.root, prefix="push-") as stage:
                    head = await self._push(directory, checkout, authorization, Path(stage))
        except TimeoutError:
            raise PushRefused(f"The push took more than {PUSH_TIMEOUT_SECONDS} seconds. Try again.") from None
        except (GitFailed, TurnFailed, OSError) as failure:
            raise PushRefused(f"The branch `{checkout.branch}` could not be pushed.\n\n{failure}") from None
        return Pushed(url=checkout.url, branch=checkout.branch, base=checkout.base, head=head)

    async def _push(
        self, directory: TicketDirectory, checkout: Checkout, authorization: str | None, stage: Path
    ) -> str:
        """The git that holds the credentials never opens the agent's repository: only a pack crosses over."""
        git, sandbox, ref = (
            Git(self._trees, directory),
            self._sandboxes.bare(),
            f"refs/heads/{checkout.branch}",
        )

        async def track(commits: dict[str, str]) -> None:
            lines = "".join(
                f"update refs/remotes/origin/{name} {commit}\n" for name, commit in commits.items()
            )
            await git.in_checkout(sandbox, "update-ref", "--stdin", stdin=lines.encode())

        mirror = Mirror(git, checkout.mirror, checkout.url, authorization)
        async with mirror.fetched() as tips:
            theirs = tips.get(checkout.branch, "")
        await track({name: tips[name] for name in (checkout.base, checkout.branch) if name in tips})

        answer = await git.in_checkout(sandbox, "rev-parse", "--verify", f"{ref}^{{commit}}")
        if not re.fullmatch(rb"[0-9a-f]{40}\n", answer):
            raise GitFailed("The branch is not a commit.")
        head = answer.decode().strip()
        wanted = f"{head}\n^{checkout.start}\n".encode()
        pack = await git.in_checkout(
            sandbox, "pack-objects", "-q", "--revs", "--local", "--stdout", stdin=wanted
        )

        await git.local(stage, "init", "-q", "--bare", "--template=")
        (stage / "objects/info/alternates").write_text(f"{checkout.mirror / 'objects'}\n")
        await git.local(stage, "index-pack", "--strict", "--stdin", stdin=pack)
        # A Ticket may rewrite what it pushed itself, but never drop a commit that someone else added.
        lost = await git.local(stage, "rev-list", "-1", theirs, f"^{head}") if theirs else ""
        if lost and theirs != checkout.pushed:
            raise GitFailed(
                f"It has commits that yours lacks. Merge `origin/{checkout.branch}`, and push again."
            )
        only = ("--no-follow-tags", "--recurse-submodules=no", f"--force-with-lease={ref}:{theirs}")
        await mirror.remote(stage, "push", "-q", *only, checkout.url, f"{head}:{ref}")
        directory.save_checkout(checkout.model_copy(update={"pushed": head}))
        await track({checkout.branch: head})
        return head


def _own(repo: RepoSettings) -> str | None:
    if not repo.token:
        return None
    return "Basic " + b64encode(f"{repo.username}:{repo.token.get_secret_value()}".encode()).decode()
