"""How things are named. These formats are stored in histories and must not change."""

import base64
import hashlib
import re
from datetime import timedelta
from typing import Literal

from schemas.accounts import normalize_account_id

SourceId = str  # <kind>:<account>
ThreadKey = str  # <kind>:<account>:<id>
TargetKind = Literal["subagent", "acp"]

THREAD_WORKFLOW = "Thread"
TICKET_WORKFLOW = "Ticket"
PROBE_WORKFLOW = "Probe"
PROBE_QUERY = "alive"

# How long a workflow task that a dying worker took with it holds up its workflow. Temporal's default is 10 s.
WORKFLOW_TASK_TIMEOUT = timedelta(seconds=5)

# Keyword search attributes; the worker registers them.
AGENT_ATTRIBUTE = "ThreadworkAgent"
PHASE_ATTRIBUTE = "ThreadworkPhase"
POLICY_ATTRIBUTE = "ThreadworkPolicy"
SENDER_ATTRIBUTE = "ThreadworkSender"
THREAD_ATTRIBUTE = "ThreadworkThread"
SEARCH_ATTRIBUTES = (AGENT_ATTRIBUTE, PHASE_ATTRIBUTE, POLICY_ATTRIBUTE, SENDER_ATTRIBUTE, THREAD_ATTRIBUTE)

# Temporal takes a workflow id of 1,000 bytes, and its SQL schemas one of 255 characters.
MAX_KEY_CHARS = 240
MAX_KEY_BYTES = 600

_TICKET_ID = re.compile(r"(?:ticket/|agent:[^:]+:[^:]+:)?(t[a-z2-7]{12})")

BRANCH_PREFIX = "threadwork/"


def source_id(kind: str, account: str | None) -> SourceId:
    return f"{kind}:{normalize_account_id(account)}"


def scoped(source: SourceId, own_id: str | int) -> str:
    """A Source's own id for a thread, event, place or person, made unique across Sources."""
    return f"{source}:{own_id}"


def source_of(key: str) -> SourceId:
    kind, account, _ = key.split(":", 2)
    return f"{kind}:{account}"


def own_id_of(key: str) -> str:
    return key.split(":", 2)[2]


def is_key(key: str) -> bool:
    """Whether a Thread's key or a Trigger's id can be in a workflow id and an index."""
    return key.isprintable() and len(key) <= MAX_KEY_CHARS and len(key.encode()) <= MAX_KEY_BYTES


def digest(*parts: str, length: int = 12) -> str:
    return base64.b32encode(hashlib.sha256("\0".join(parts).encode()).digest()).decode().lower()[:length]


def ticket_id_for(trigger_id: str) -> str:
    """Derived, so that one Trigger can never make two Tickets."""
    return "t" + digest(trigger_id)


def branch_of(ticket_id: str) -> str:
    return f"{BRANCH_PREFIX}{ticket_id}"


def ticket_id_in(text: str) -> str | None:
    """The Ticket that a whole id, workflow id or session key names."""
    match = _TICKET_ID.fullmatch(text)
    return match[1] if match else None


def session_key(agent_id: str, target_kind: TargetKind, ticket_id: str) -> str:
    return f"agent:{agent_id}:{target_kind}:{ticket_id}"


def thread_workflow_id(thread: ThreadKey) -> str:
    return f"thread/{thread}"


def ticket_workflow_id(ticket_id: str) -> str:
    return f"ticket/{ticket_id}"


def host_queue(task_queue: str, host: str) -> str:
    """The task queue that only this host's workers poll."""
    return f"{task_queue}@{host}"


def wind_up_workflow_id(ticket_id: str) -> str:
    """The run that tidies up after a Ticket's workflow was terminated or cancelled."""
    return f"ticket/{ticket_id}/wind-up"
