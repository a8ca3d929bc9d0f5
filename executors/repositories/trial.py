"""Fetches a repository as a Ticket would, and checks nothing out."""

import asyncio
import secrets
from typing import NamedTuple

from executors.directory import TicketDirectory, tickets_folder
from executors.repositories import lfs
from executors.repositories.git import Git, GitFailed
from executors.repositories.mirror import Mirror
from executors.repositories.mirrors import Mirrors
from executors.trees import Trees
from schemas.deployment import Deployment
from schemas.ports import GitCredentials
from schemas.settings.repo import RepoSettings, TeamRepoSettings


class Survey(NamedTuple):
    base: str
    commit: str | None = None  # None: the repository is empty
    unmatched: tuple[str, ...] = ()  # of its `cacheKey`
    lacks_lfs: bool = False


async def survey(deployment: Deployment, credentials: GitCredentials, repo: RepoSettings) -> Survey:
    """Raises GitFailed. It fills the real mirror, so the first Ticket has that much less to wait for."""
    trees = Trees(deployment.mask)
    directory = TicketDirectory(tickets_folder(deployment.state_dir), f"trial-{secrets.token_hex(4)}")
    seconds = max(agent.prepare_timeout_seconds for agent in deployment.settings.agents.values())
    try:
        directory.claim()
        async with asyncio.timeout(seconds):
            mirror = await Mirrors(deployment, credentials).for_fetching(
                Git(trees, directory), repo.url, repo
            )
            return await _survey(mirror, repo)
    except TimeoutError:
        raise GitFailed(f"It took more than {seconds:g} seconds.") from None
    except OSError as error:
        raise GitFailed(str(error)) from None
    finally:
        await trees.close()
        directory.remove()


async def _survey(mirror: Mirror, repo: RepoSettings) -> Survey:
    tips = await mirror.fetch()
    base = await mirror.base_among(tips, repo.base)
    if not tips:
        return Survey(base)
    listing = ("diff-tree", "-r", await mirror.local("mktree"), tips[base], "--")
    patterns = repo.cache_key if isinstance(repo, TeamRepoSettings) else ()
    unmatched = [pattern for pattern in patterns if not await mirror.local(*listing, pattern)]
    lacks_lfs = not lfs.installed() and await lfs.is_asked_for(mirror, mirror.path, [tips[base]])
    return Survey(base, tips[base], tuple(unmatched), lacks_lfs)
