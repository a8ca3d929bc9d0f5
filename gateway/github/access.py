"""Who may read a repository. The account usually sees more than the person for whom an agent works."""

import re
from urllib.parse import quote

from gateway.connector import Account
from gateway.github.api import Api, Missing
from gateway.github.remotes import repo_at
from gateway.github.wire import Permission, Repository
from schemas.ids import ThreadKey, own_id_of
from schemas.mandate import Mandate
from schemas.settings.github import REPO_PATTERN, GitHubSettings
from schemas.settings.repo import own_repo_name
from store.policies import CurrentPolicy
from workflows.rules.gate import usable_agents, usable_repos

_THREAD = re.compile(rf"({REPO_PATTERN})[#@].+")  # an issue or a pull request, or a branch


async def may_read(account: Account[GitHubSettings], api: Api, thread: ThreadKey, mandate: Mandate) -> bool:
    if (match := _THREAD.fullmatch(own_id_of(thread))) is None:
        return False
    repo, sender, from_here = match[1].lower(), mandate.sender, mandate.source == account.source
    try:
        if (from_here and repo in mandate.places) or not (
            await api.get(Repository, f"/repos/{repo}")
        ).private:
            return True
        if from_here:
            path = f"/repos/{repo}/collaborators/{quote(sender.id)}/permission"
            return sender.kind == "person" and (await api.get(Permission, path)).permission != "none"
    except Missing:
        return False
    # Identities are not mapped across Sources, but whoever may use an agent is trusted with its repositories.
    settings = account.deployment.settings
    policy = await account.store.read(CurrentPolicy(settings.current_policy).read)
    usable = {
        name
        for agent in usable_agents(sender, policy)
        for name in (own_repo_name(agent), *usable_repos(sender, agent, policy))
    }
    return any(
        name in usable and repo_at(account.settings, known.url) == repo
        for name, known in settings.every_repo.items()
    )
