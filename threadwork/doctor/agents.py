"""Checks of what works on this host: confinement, each agent's launch, and the assessor."""

import asyncio
import json
from collections.abc import AsyncIterator

from activities.assessor import Assessor
from executors.confinement.choice import ConfinementUnavailable, startup_warning
from executors.confinement.sandbox import probe
from executors.trial import launch_problem
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from schemas.settings.agents import AgentSettings
from schemas.settings.root import Settings
from threadwork.doctor import limits, ways
from threadwork.doctor.reach import SANDBOX_STEPS, reach_finding
from threadwork.models import load_model

_GREETING = json.dumps(
    {"rules": [], "request": {"sender": "operator", "text": "Hello", "strength": "explicit"}}
)


async def findings(deployment: Deployment) -> AsyncIterator[Finding]:
    yield await asyncio.to_thread(_confinement, deployment.settings)
    for finding in (*limits.findings(deployment.settings), *ways.instruction_findings(deployment)):
        yield finding
    for name, agent in deployment.settings.agents.items():
        if agent.executor == "builtin":
            for finding in await _models(deployment, name, agent):
                yield finding
        else:
            yield await _launch(deployment, name, agent)
        yield reach_finding(name, agent, confined=agent.sandbox != "off" and not probe())
        for finding in ways.skill_findings(deployment, name):
            yield finding
        async for finding in ways.server_findings(deployment, name):
            yield finding
    yield await _assessor(deployment)


def _confinement(settings: Settings) -> Finding:
    try:
        if text := startup_warning(settings):
            return warning("sandbox", f"{text} {SANDBOX_STEPS}")
    except ConfinementUnavailable as error:
        return failed("sandbox", f"{error} {SANDBOX_STEPS}")
    if free := [name for name, agent in settings.agents.items() if agent.sandbox == "off"]:
        return ok("sandbox", f"It is off for {', '.join(free)}, who can reach all that this user can.")
    return ok("sandbox", "A trial sandbox ran, and every agent gets one.")


async def _models(deployment: Deployment, name: str, agent: AgentSettings) -> list[Finding]:
    from executors.builtin.trial import model_finding

    found = []
    for settings in map(agent.model_settings, agent.model_choices.values() or [agent.model]):
        on_it = agent.model_copy(update={"model": settings.model})
        finding = await model_finding(f"agents.{name}", on_it, await load_model(settings), deployment.mask)
        if settings.model != agent.model and finding.status == "failed":
            finding = warning(f"agents.{name}.models", f"{settings.model} fails. {finding.text}")
        found.append(finding)
    return found


async def _launch(deployment: Deployment, name: str, agent: AgentSettings) -> Finding:
    subject = f"agents.{name}"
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
