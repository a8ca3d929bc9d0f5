"""Who someone is to the allow-list. `author_association` is never used: it is no permission."""

import logging
from urllib.parse import quote

from gateway.connector import Account
from gateway.github.api import Api, Missing
from gateway.github.auth import BadCredentials
from gateway.github.wire import Membership, Permission, User
from gateway.kit.people import Remembered
from schemas.mandate import Actor
from schemas.ports import ChannelRefused
from schemas.settings.github import GitHubSettings
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

ROLES_SECONDS = 60

CI = Actor(id="github:ci", name="GitHub", kind="ci")  # no login has a colon

_GRANTED_BY = {"permission:write": ("write", "admin"), "permission:admin": ("admin",)}


def actor_of(user: User) -> Actor:
    return Actor(id=user.login, name=user.login, kind="bot" if user.type == "Bot" else "person")


class Actors:
    def __init__(self, account: Account[GitHubSettings], api: Api) -> None:
        self._account, self._api = account, api
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)
        self._has: Remembered[tuple[str, str, str], bool] = Remembered(
            lambda key: self._look_up(*key), ROLES_SECONDS
        )

    async def of(self, user: User, repo: str) -> Actor:
        named = [] if user.type == "Bot" else await self._named_roles()
        roles = tuple([role for role in named if await self._has((user.login, repo, role))])
        return actor_of(user).model_copy(update={"roles": roles})

    async def _named_roles(self) -> list[str]:
        """Each costs a request, so only those that the Policy in force names are looked up."""
        policy = await self._account.store.read(self._policy.read)
        part = policy.sources.get(self._account.source)
        lists = [part.allow_from if part else (), *(agent.allow_from or () for agent in policy.agents)]
        names = {name.lower() for entries in lists for name in entries}
        return sorted(name for name in names if name in _GRANTED_BY or name.startswith("team:"))

    async def _look_up(self, login: str, repo: str, role: str) -> bool:
        try:
            if role not in _GRANTED_BY:
                org, _, slug = role.removeprefix("team:").partition("/")
                path = f"/orgs/{org}/teams/{slug}/memberships/{quote(login)}"
                return (await self._api.get(Membership, path)).state == "active"
            if not self._account.settings.lists(repo):
                return False  # anyone can make a repository, and has every permission on it
            path = f"/repos/{repo}/collaborators/{quote(login)}/permission"
            return (await self._api.get(Permission, path)).permission in _GRANTED_BY[role]
        except Missing:
            return False
        except BadCredentials:
            raise
        except ChannelRefused as error:
            log.warning("github.role_unknown login=%s role=%s: %s", login, role, error)
            return False
