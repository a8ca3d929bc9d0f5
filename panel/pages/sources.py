"""What each Source listens to, and its health."""

from collections.abc import Iterable
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from panel.render import Renderer
from panel.wiring import Wiring
from schemas.cautions import cautions_about_source
from schemas.ids import SourceId, scoped
from schemas.settings.accounts import AccountSettings
from schemas.settings.github import GitHubSettings
from schemas.settings.root import Settings
from store import overview, policies

_CHAT = "Mentions of the bot, direct messages, replies to it, commands, and the threads that it works in."
_HEARS = {
    "discord": _CHAT,
    "feishu": _CHAT,
    "slack": _CHAT,
    "github": "Mentions of the agent in its repositories, and the issues and pull requests that it works on.",
    "http": "Requests to the API, from the command line and from this panel.",
    "schedule": "The jobs, when they are due.",
}


class Listening(NamedTuple):
    source: SourceId
    sentence: str
    places: dict[str, bool]  # those that the config names, and whether everything is read there
    key: str | None  # that takes `listen: all`


def listening(settings: Settings) -> list[Listening]:
    """By the config that this gateway runs, since that is what it reads by."""
    return [_listening(source, account) for source, account in settings.accounts.items()]


def _listening(source: SourceId, account: AccountSettings) -> Listening:
    kind, key = source.partition(":")[0], Settings.key_of(source)
    places = {scoped(source, route.channel): route.listen == "all" for route in account.routes}
    sentence = _HEARS.get(kind, "What its plugin reads.")
    if isinstance(account, GitHubSettings):
        listed = {scoped(source, repo.name): repo.listen == "all" for repo in account.repos}
        return Listening(source, sentence, listed | {it: True for it in places if places[it]}, f"{key}.repos")
    return Listening(source, sentence, places, f"{key}.routes" if sentence is _CHAT else None)


def states_of(sources: Iterable[overview.Health], wiring: Wiring) -> dict[SourceId, str]:
    return {it.source: it.state if it.source in wiring.leased else "on" for it in sources}


def source_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router, store, settings = APIRouter(), wiring.store, wiring.deployment.settings

    @router.get("/sources")
    async def list_sources(request: Request) -> Response:
        health = await store.read(overview.health, list(settings.accounts))
        policy = await store.read(policies.current) or settings.current_policy
        return await render(
            request,
            "sources",
            rows=list(zip(health, listening(settings), strict=True)),
            states=states_of(health, wiring),
            policy=policy,
            cautions={it: list(cautions_about_source(it, policy, settings)) for it in settings.accounts},
        )

    return router
