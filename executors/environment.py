"""The execution environment: every variable that an agent sees."""

import os

from executors.directory import TicketDirectory
from schemas.ids import branch_of
from schemas.mandate import NO_REPO
from schemas.settings.agents import AgentSettings
from schemas.turn import Turn, Variable

INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "SHELL", "TMPDIR")
DEFAULTS = {"PATH": os.defpath, "LANG": "C.UTF-8", "TERM": "dumb"}


def variables_for(turn: Turn, agent: AgentSettings, directory: TicketDirectory) -> tuple[Variable, ...]:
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
        about = "The git branch that is checked out for you, from `origin/HEAD`. Commit your work on it."
        layers += (Variable(key="THREADWORK_BRANCH", value=branch_of(turn.ticket_id), description=about),)
    return tuple({variable.key: variable for variable in layers}.values())
