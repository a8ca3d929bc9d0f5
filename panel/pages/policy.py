"""The Policy in force, and its history."""

import re
from itertools import zip_longest
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlmodel import Session

from panel.render import Renderer
from panel.wiring import Wiring
from schemas.cautions import cautions_about, needs_assessor
from schemas.policy import Policy
from schemas.settings.root import Settings
from store import overview, policies

MAX_POLICY_CHANGES = 20

_SETTING = re.compile(r"(.+?)\.((?:admission\.)?\w+)", re.DOTALL)  # its section, and its key there


def policy_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router = APIRouter()

    @router.get("/policy")
    async def show_policy(request: Request) -> Response:
        return await render(request, "policy", **await wiring.store.read(_policy, wiring))

    return router


def _policy(session: Session, wiring: Wiring) -> dict[str, Any]:
    rows, settings = policies.changes(session, MAX_POLICY_CHANGES + 1), wiring.deployment.settings
    versions = [Policy.model_validate_json(row.body) for row in rows]
    current = versions[0] if versions else settings.current_policy
    history = [
        (row, list(wiring.policy_changes(before, after)) if before else [])
        for row, after, before in zip_longest(rows, versions, versions[1:])
    ]
    has_assessor = wiring.deployment.assessor is not None
    unloaded = [f"agents.{agent.id}" for agent in current.agents if agent.id not in settings.agents]
    unloaded += [Settings.key_of(source) for source in current.sources if source not in settings.accounts]
    return {
        "policy": current,
        "cautions": list(cautions_about(current, settings, assessor=has_assessor)),
        "rules_idle": needs_assessor(current) and not has_assessor,
        "unloaded": unloaded,
        "accounts": {Settings.key_of(source): source for source in current.sources},
        "sections": _sections(wiring.policy_settings(current)),
        "history": history[:MAX_POLICY_CHANGES],
        "observed": overview.observed(session),
    }


def _sections(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By account, route and agent. The page shows the rules and the accept mode elsewhere."""
    sections: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        if not key.startswith("policy.") and (found := _SETTING.fullmatch(key)):
            sections.setdefault(found[1], {})[found[2]] = value
    return sections
