"""Checks of each repository: that it can be fetched and, on request, prepared."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress

from executors.repositories.git import GitFailed
from executors.repositories.trial import Survey, survey
from executors.trial import try_preparing
from gateway.edges import Connectors
from gateway.github.remotes import name_at, repo_at
from gateway.kinds import BadPlugin
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from schemas.mandate import NO_REPO
from schemas.ports import GitCredentials
from schemas.settings.github import GitHubSettings
from schemas.settings.repo import RepoSettings, config_key, full_name, own_repo_name
from schemas.settings.root import Settings
from store.db import Store


async def findings(deployment: Deployment, store: Store, prepare: bool) -> AsyncIterator[Finding]:
    with suppress(BadPlugin):  # the Sources' checks have said so
        connectors = Connectors.of(deployment, store)
        try:
            async for finding in _findings(deployment, connectors.git_authorization, prepare):
                yield finding
        finally:
            await connectors.close()


async def _findings(
    deployment: Deployment, credentials: GitCredentials, prepare: bool
) -> AsyncIterator[Finding]:
    settings = deployment.settings
    for name, repo in settings.every_repo.items():
        key = config_key(name)
        try:
            found = await survey(deployment, credentials, repo)
        except GitFailed as failure:
            advice = f"Check `{key}` and its `token`, or list it in `channels.github.repos`."
            yield failed(key, f"{repo.url} could not be fetched. {advice}\n{failure}")
            continue
        state = f"{found.base} is at {found.commit[:12]}" if found.commit else "it is empty"
        yield ok(key, f"{repo.url} was fetched, and {state}.")
        for text in _doubts(settings, key, repo, found):
            yield warning(key, text)
        agent = _agent_for(settings, name)
        if prepare and agent and (getattr(repo, "prepare", None) or settings.agents[agent].prepare):
            yield await _prepared(deployment, credentials, key, agent, name)
    for agent, own in settings.agents.items() if prepare else ():
        if (
            own.prepare
            and not own.repo
            and not any(_agent_for(settings, it) == agent for it in settings.repos)
        ):
            repo_name = next((it for it in settings.repos if own.repos is None or it in own.repos), NO_REPO)
            yield await _prepared(deployment, credentials, f"agents.{agent}.prepare", agent, repo_name)


def _doubts(settings: Settings, key: str, repo: RepoSettings, found: Survey) -> list[str]:
    doubts = [f"`{key}.cacheKey` has {it}, which matches no file; correct it." for it in found.unmatched]
    if found.lacks_lfs:
        doubts.append("It uses Git LFS, so agents get only pointers; install git-lfs on the worker.")
    accounts = [it for it in settings.accounts.values() if isinstance(it, GitHubSettings)]
    if any(name_at(it, repo.url) for it in accounts) and not any(repo_at(it, repo.url) for it in accounts):
        doubts.append(
            f"No pull request can be opened there; add {full_name(repo.url)} to `channels.github.repos`."
        )
    return doubts


def _agent_for(settings: Settings, repo: str) -> str | None:
    """The first that may work in it."""
    for name, agent in settings.agents.items():
        if repo == own_repo_name(name) or (
            repo in settings.repos and (agent.repos is None or repo in agent.repos)
        ):
            return name
    return None


async def _prepared(
    deployment: Deployment, credentials: GitCredentials, subject: str, agent: str, repo: str
) -> Finding:
    began = time.monotonic()
    problem, changed = await try_preparing(deployment, credentials, agent, repo)
    if problem:
        return failed(subject, problem)
    done = f"`prepare` succeeded for {agent}, in {time.monotonic() - began:.0f} s."
    if not changed.files:
        return ok(subject, done)
    return warning(
        subject,
        f"{done} But it changes or leaves {changed.tally.files:,} file(s) that git does not ignore, such as "
        f"{changed.files[0].path}, and they would be in every diff. Ignore them, or have it leave them alone.",
    )
