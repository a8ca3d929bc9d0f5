"""What one Ticket may read on GitHub, and how it is shown to its agent."""

from collections.abc import Sequence

from gateway.connector import Account
from gateway.github.api import Api
from gateway.github.refs import repo_of
from gateway.github.remotes import repo_at
from gateway.github.scrollback import GitHubScrollback
from schemas.base import clip
from schemas.context import iso_time
from schemas.conversation import Message
from schemas.mandate import Mandate
from schemas.policy import Policy
from schemas.ports import ToolRefused
from schemas.settings.github import GitHubSettings
from schemas.settings.repo import own_repo_name
from store.policies import CurrentPolicy
from workflows.rules.gate import guests_in, is_listed, usable_repos

MAX_MESSAGE_CHARS = 8_000


class Reach:
    def __init__(
        self,
        account: Account[GitHubSettings],
        api: Api,
        scrollback: GitHubScrollback,
        mandate: Mandate,
        agent_id: str,
    ) -> None:
        self.account, self.api, self.scrollback, self.mandate = account, api, scrollback, mandate
        self._agent_id, self._settings = agent_id, account.deployment.settings

    async def policy(self) -> Policy:
        return await self.account.store.read(CurrentPolicy(self._settings.current_policy).read)

    def checkouts(self, policy: Policy) -> dict[str, str]:
        """Those of this account that the Ticket has or may add, by their name in the config. Its own is first."""
        usable = usable_repos(self.mandate.sender, self._agent_id, policy)
        names, repos = (self.mandate.repo, own_repo_name(self._agent_id), *usable), self._settings.every_repo
        found = {name: repo_at(self.account.settings, repos[name].url) for name in names if name in repos}
        return {name: repo for name, repo in found.items() if name and repo}

    def asked_on(self) -> list[str]:
        mandate = self.mandate
        return [repo_of(place) for place in mandate.places[-1:] if mandate.source == self.account.source]

    async def repo(self, given: str | None) -> str:
        """The full name of the one that a tool's `repo` means."""
        checkouts = self.checkouts(await self.policy())
        known = list(dict.fromkeys([*self.asked_on(), *checkouts.values()]))
        if given:
            by_name = {name.lower(): repo for name, repo in checkouts.items()}
            meant = [repo for repo in known if repo == by_name.get(given.lower(), given.lower())]
        else:
            own = checkouts.get(self.mandate.repo or own_repo_name(self._agent_id))
            meant = [own] if own else self.asked_on() or known
        if len(meant) != 1:
            raise ToolRefused(f"Give `repo`, as one of this Ticket's repositories: {', '.join(known)}.")
        return meant[0]

    async def shown(self, messages: Sequence[Message], places: tuple[str, str]) -> list[dict[str, str]]:
        """Without guests' words, where `guests` keeps those from agents."""
        policy, source, shown = await self.policy(), self.account.source, []
        allowed = part.allow_from if (part := policy.sources.get(source)) else ()
        for message in messages:
            sender, text = message.sender, clip(self.api.mask(message.text), MAX_MESSAGE_CHARS)
            known = (
                message.own or sender.kind != "person" or f"{source}:{sender.id}" == self.mandate.sender_key
            )
            quiet = not known and guests_in(policy, source, places, public=message.public) == "quiet"
            if quiet and not is_listed(await self.scrollback.with_roles(sender, places), allowed):
                text = "[Left out: its author is not on the team's list.]"
            shown.append({"from": sender.name, "at": iso_time(message.at), "text": text})
        return shown
