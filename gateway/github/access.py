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
from store.policies import CurrentPolicy
from workflows.rules.gate import usable_agents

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
    # Identities are not mapped across Sources, but whoever may use an agent is trusted with its repository.
    settings = account.deployment.settings
    usable = usable_agents(sender, await account.store.read(CurrentPolicy(settings.current_policy).read))
    return any(
        name in usable and agent.repo is not None and repo_at(account.settings, agent.repo.url) == repo
        for name, agent in settings.agents.items()
    )
