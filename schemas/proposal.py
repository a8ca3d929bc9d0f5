"""What an agent may only propose, and a scheduled job that a person has confirmed in chat."""

from datetime import datetime, timedelta

from schemas.base import Value
from schemas.ids import SourceId, ThreadKey, scoped
from schemas.mandate import Actor

CHAT_JOB = "chat."  # begins the id of each. No job in the config can have a dot
MAX_PROPOSALS = 5  # in one turn
MAX_JOB_TASK_CHARS = 1_000  # whoever confirms it is shown all of it
MAX_JOBS_PER_PLACE = 20
MAX_CHAT_JOBS = 500
PROPOSAL_LASTS = timedelta(days=7)


class JobPlan(Value):
    label: str
    cron: str
    time_zone: str
    task: str


class AgentProposal(Value):
    """A note or a job, which counts once a listed person accepts it."""

    id: str
    ticket_id: str
    agent: str
    repo: str | None = None  # as its Ticket's Mandate has it
    at: datetime
    destination: str | None = None  # where it was posted
    note: str | None = None
    job: JobPlan | None = None
    settled_by: str | None = None  # the name of whoever accepted or declined it


class ChatJob(JobPlan):
    """Each firing is a `/spawn` by its owner, in the place where they confirmed it."""

    id: str
    agent: str
    repo: str | None = None
    owner: Actor  # without roles, which are looked up at each firing
    source: SourceId
    channel: str  # as `answerOn.channel`
    places: tuple[str, ...]  # these four are a Trigger's
    correlation: tuple[ThreadKey, ...] = ()
    direct: bool = False
    public: bool = False
    created_at: datetime
    last_ticket: str | None = None

    @property
    def sender(self) -> str:
        return scoped(self.source, self.owner.id)
