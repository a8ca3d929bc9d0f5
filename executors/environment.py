"""The execution environment: every variable that an agent sees."""

import os

from executors.confinement.sandbox import Sandbox
from executors.directory import TicketDirectory
from executors.repositories import pulls
from schemas.ids import branch_of
from schemas.mandate import NO_REPO
from schemas.settings.agents import AgentSettings
from schemas.settings.repo import own_repo_name
from schemas.turn import Turn, Variable

INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "SHELL", "TMPDIR")
DEFAULTS = {"PATH": os.defpath, "LANG": "C.UTF-8", "TERM": "dumb"}


def variables_for(
    turn: Turn, agent: AgentSettings, directory: TicketDirectory, sandbox: Sandbox | None = None
) -> tuple[Variable, ...]:
    """The agent's `env` overrides what Sources register, and they override what comes from the worker."""
    basics = DEFAULTS | {key: os.environ[key] for key in INHERITED if key in os.environ}
    layers = (
        *(Variable(key=key, value=value, description="") for key, value in basics.items()),
        *turn.variables,
        *(Variable(key=key, value=v.reveal(), description=v.description) for key, v in agent.env.items()),
        Variable(
            key="HOME", value=str(directory.home), description="A home directory for this Ticket alone."
        ),
        Variable(key="THREADWORK_TICKET", value=turn.ticket_id, description="This Ticket's id."),
    )
    if turn.mandate.repo != NO_REPO and (turn.mandate.repo or agent.repo):
        about = (
            "The git branch that is checked out for you. Its base is `origin/HEAD`. Commit your work on it."
        )
        pull = pulls.to_check_out(turn, turn.mandate.repo or own_repo_name(turn.agent_id), sandbox)
        checkout = directory.checkout()
        branch = checkout.branch if checkout else pull.local if pull else branch_of(turn.ticket_id)
        layers += (Variable(key="THREADWORK_BRANCH", value=branch, description=about),)
    return tuple({variable.key: variable for variable in layers}.values())
