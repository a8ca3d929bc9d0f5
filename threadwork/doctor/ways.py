"""Checks of the team's ways: `instructions`, `skills` and `mcpServers`."""

from collections.abc import AsyncIterator, Iterator

from executors.errors import TurnFailed
from executors.trees import Trees
from executors.trial import Idle, try_out
from executors.turn_setup import TurnSetup
from executors.ways.instructions import every_instruction, text_of
from executors.ways.skills import skills_for
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, ok, warning
from schemas.turn import TurnResult


def instruction_findings(deployment: Deployment) -> Iterator[Finding]:
    for key, given in every_instruction(deployment.settings):
        if given.file:
            try:
                yield ok(key, f"{given.file} has {len(text_of(deployment, key, given)):,} characters.")
            except TurnFailed as failure:
                yield failed(key, str(failure))


def skill_findings(deployment: Deployment, agent_id: str) -> Iterator[Finding]:
    subject = f"agents.{agent_id}.skills"
    try:
        if skills := skills_for(deployment, agent_id):
            yield ok(subject, f"It has {', '.join(skill.name for skill in skills)}.")
    except (TurnFailed, OSError) as failure:
        yield failed(subject, str(failure))


class _Lister(Idle):
    """Starts the servers as a turn would, and not the agent."""

    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self.findings: list[Finding] = []

    async def run(self, setup: TurnSetup) -> TurnResult:
        from executors.ways.servers import connected

        async with connected(setup, self._trees) as servers:
            for server in servers:
                key, names = setup.key(f"mcpServers.{server.name}"), ", ".join(it.name for it in server.tools)
                if server.problem:  # requests are still answered, without its tools
                    self.findings.append(warning(key, " ".join(server.problem.split())))
                else:
                    self.findings.append(ok(key, f"Its tools are {names}." if names else "It has no tools."))
        return TurnResult()


async def server_findings(deployment: Deployment, agent_id: str) -> AsyncIterator[Finding]:
    if deployment.settings.agents[agent_id].mcp_servers:
        trees = Trees(deployment.mask)
        lister = _Lister(trees)
        try:
            if report := await try_out(deployment, agent_id, lister):
                yield warning(f"agents.{agent_id}.mcpServers", f"They could not be tried. {report.text}")
        finally:
            await trees.close()
        for finding in lister.findings:
            yield finding
