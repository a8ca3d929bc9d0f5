"""`add_checkout`: another of the team's repositories, for a sender who may use it."""

from typing import Annotated

from pydantic import Field
from sqlmodel import Session

from activities.tools.link import TicketLink
from schemas.policy import Policy
from schemas.ports import Arguments, Executor, Tool, ToolRefused
from schemas.settings.repo import full_name
from store import tickets
from store.policies import CurrentPolicy
from workflows.rules.gate import may_use_repo, usable_repos
from workflows.rules.ticket import steering


class CheckoutArguments(Arguments):
    repo: Annotated[str, Field(max_length=200)]
    """Its name, as listed."""


class Checkouts:
    def __init__(self, link: TicketLink, executor: Executor) -> None:
        self._link, self._executor, self._settings = link, executor, link.deployment.settings

    def offered(self) -> list[Tool]:
        repos = self._settings.repos
        listing = "; ".join(
            f"{name} ({full_name(repos[name].url)}) {repos[name].description}".strip()
            for name in self._usable(self._settings.current_policy)
        )
        about = f"Check out and prepare another repository, on a branch of your own. There are: {listing}"
        return [Tool("add_checkout", about, CheckoutArguments, self._add)] if listing else []

    async def _add(self, arguments: CheckoutArguments) -> str:
        usable = await self._link.store.read(self._usable_now)
        for name in usable:
            if arguments.repo.lower() in (name.lower(), full_name(self._settings.repos[name].url)):
                return await self._executor.add_checkout(self._link.request.ticket_id, name)
        raise ToolRefused(f"This Ticket may use only these repositories: {', '.join(usable) or 'none'}.")

    def _usable_now(self, session: Session) -> list[str]:
        """Anyone who gave this turn an order may be the one who asked for it."""
        request, policy = self._link.request, CurrentPolicy(self._settings.current_policy).read(session)
        ticket = tickets.get(session, request.ticket_id)
        inputs = [*request.inputs, *(steering.given(ticket) if ticket else ())]
        senders = [it.trigger.actor for it in inputs if it.trigger and it.authority and it.by_person]
        return [
            name for name in self._usable(policy) if all(may_use_repo(it, name, policy) for it in senders)
        ]

    def _usable(self, policy: Policy) -> list[str]:
        request = self._link.request
        usable = usable_repos(request.mandate.sender, request.agent_id, policy)
        return [name for name in usable if name in self._settings.repos]
