"""Checks of what works on this host: confinement, each agent's launch, and the assessor."""

import asyncio
import json
from collections.abc import AsyncIterator

from activities.assessor import Assessor
from executors.confinement.choice import ConfinementUnavailable, startup_warning
from executors.trial import launch_problem
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from schemas.settings.agents import AgentSettings
from schemas.settings.root import Settings
from threadwork.models import load_model

_GREETING = json.dumps(
    {"rules": [], "request": {"sender": "operator", "text": "Hello", "strength": "explicit"}}
)


async def findings(deployment: Deployment) -> AsyncIterator[Finding]:
    yield await asyncio.to_thread(_confinement, deployment.settings)
    for name, agent in deployment.settings.agents.items():
        yield await _agent(deployment, name, agent)
    yield await _assessor(deployment)


def _confinement(settings: Settings) -> Finding:
    try:
        if text := startup_warning(settings):
            return warning("sandbox", text)
    except ConfinementUnavailable as error:
        return failed("sandbox", str(error))
    if free := [name for name, agent in settings.agents.items() if agent.sandbox == "off"]:
        return ok("sandbox", f"It is off for {', '.join(free)}, who can reach all that this user can.")
    return ok("sandbox", "A trial sandbox ran, and every agent gets one.")


async def _agent(deployment: Deployment, name: str, agent: AgentSettings) -> Finding:
    subject = f"agents.{name}"
    if agent.executor == "builtin":
        from executors.builtin.trial import model_finding

        return await model_finding(subject, agent, await load_model(agent.model_settings()), deployment.mask)
    if problem := await launch_problem(deployment, name):
        if problem.starts:
            return warning(subject, problem.text)
        if agent.repo or agent.prepare:
            return warning(subject, f"Tried without its `repo` and `prepare`, it fails. {problem.text}")
        return failed(subject, problem.text)
    done = "opens a session, and reaches Threadwork's tools" if agent.executor == "acp" else "is installed"
    return ok(subject, f"`{agent.command[0]}` {done}.")


async def _assessor(deployment: Deployment) -> Finding:
    policy = deployment.settings.policy
    if policy.assessor is None:
        if any(rule.enabled for rule in policy.rules):
            return warning("assessor", "With none, no rule ever matches; set policy.assessor.")
        return ok("assessor", "There is none, so explicit requests are accepted as they are.")
    assessor = Assessor(policy.assessor, load_model, deployment.mask)
    if error := (await assessor.assess(_GREETING, policy.assessor.timeout_seconds)).error:
        return failed("assessor", error)
    return ok("assessor", f"{policy.assessor.model} gives a decision.")
