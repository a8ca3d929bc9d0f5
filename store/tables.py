"""The tables. Each `body` is a model from `schemas` as JSON; the columns beside it are for look-ups."""

from datetime import datetime

from sqlalchemy import BigInteger, Index, Integer, LargeBinary, Text, text
from sqlmodel import Field, SQLModel


def _unindexed(table: str) -> Index:
    """The rows that the search has yet to read. Only `store.indexing` sets their `is_indexed`."""
    new = text("is_indexed IS NULL")
    return Index(f"ix_{table}_unindexed", "id", sqlite_where=new, postgresql_where=new)


class TriggerRow(SQLModel, table=True):
    __tablename__ = "triggers"
    __table_args__ = (
        Index("ix_triggers_thread_at", "thread", "at"),
        Index("ix_triggers_place_at", "place", "at"),
        Index("ix_triggers_sender_received", "sender", "received_at"),
        Index("ix_triggers_source_received", "source", "received_at"),
        _unindexed("triggers"),
    )

    id: str = Field(primary_key=True)
    source: str
    thread: str
    place: str
    sender: str
    message_id: str | None = Field(default=None, index=True)
    link: str | None = Field(default=None, index=True)
    refers_to: str | None = Field(default=None, index=True)
    at: datetime
    received_at: datetime = Field(index=True)
    claim: str | None = None  # set once, by the home Thread
    deleted: bool = False
    charged: bool = False  # it counts towards its sender's rate limit
    is_indexed: bool | None = None
    body: str = Field(sa_type=Text)


class DispositionRow(SQLModel, table=True):
    __tablename__ = "dispositions"
    __table_args__ = (Index("ix_dispositions_kind_at", "kind", "at"), _unindexed("dispositions"))

    id: str = Field(primary_key=True)
    trigger_id: str = Field(index=True)
    kind: str
    reason: str
    ticket_id: str | None = Field(default=None, index=True)
    at: datetime
    is_indexed: bool | None = None
    body: str = Field(sa_type=Text)


class DecisionRow(SQLModel, table=True):
    __tablename__ = "decisions"
    __table_args__ = (Index("ix_decisions_would_accept_at", "would_accept", "at"),)

    id: str = Field(primary_key=True)
    trigger_id: str = Field(index=True)
    kind: str
    ticket_id: str | None = Field(default=None, index=True)
    would_accept: bool
    at: datetime = Field(index=True)
    body: str = Field(sa_type=Text)


class ThreadRow(SQLModel, table=True):
    __tablename__ = "threads"

    key: str = Field(primary_key=True)
    body: str = Field(sa_type=Text)


class SubscriptionRow(SQLModel, table=True):
    __tablename__ = "subscriptions"

    thread: str = Field(primary_key=True)
    ticket_id: str = Field(primary_key=True, index=True)
    source: str = Field(index=True)
    kind: str


class BindingRow(SQLModel, table=True):
    __tablename__ = "bindings"

    thread: str = Field(primary_key=True)
    source: str
    ticket_id: str = Field(index=True)
    expires_at: datetime | None = None
    body: str = Field(sa_type=Text)


class PullRequestRow(SQLModel, table=True):
    __tablename__ = "pull_requests"

    thread: str = Field(primary_key=True)
    body: str = Field(sa_type=Text)


class TicketRow(SQLModel, table=True):
    __tablename__ = "tickets"
    __table_args__ = (
        Index("ix_tickets_place_number", "place", "number", unique=True),
        Index("ix_tickets_phase_changed", "phase", "changed_at"),
        Index("ix_tickets_phase_created", "phase", "created_at"),
        Index("ix_tickets_failed_created", "failed", "created_at"),
        Index("ix_tickets_agent_created", "agent", "created_at", "phase", "id"),
        _unindexed("tickets"),
    )

    id: str = Field(primary_key=True)
    revision: int
    place: str
    number: int  # never reused, so that a number from `/agents` cannot come to mean another Ticket
    label: str
    agent: str
    sender: str
    phase: str
    attention: bool
    failed: bool = False  # it ended on a `failed` Report
    parent_id: str | None = Field(default=None, index=True)
    closed: bool
    created_at: datetime = Field(index=True)
    changed_at: datetime
    is_indexed: bool | None = None
    body: str = Field(sa_type=Text)


class AssignmentRow(SQLModel, table=True):
    __tablename__ = "assignments"
    __table_args__ = (
        Index("ix_assignments_spend", "started_at", "input_tokens", "output_tokens", "cost_usd"),
        Index(
            "ix_assignments_spend_by",
            "started_at",
            "sender",
            "repo",
            "input_tokens",
            "output_tokens",
            "cost_usd",
        ),
        Index(
            "ix_assignments_status",
            "status_address",
            sqlite_where=text("status_address IS NOT NULL"),
            postgresql_where=text("status_address IS NOT NULL"),
        ),
    )

    id: str = Field(primary_key=True)
    ticket_id: str = Field(index=True)
    number: int
    state: str = Field(index=True)
    ending: str | None = None
    agent: str | None = None
    sender: str | None = None
    repo: str | None = None  # as people call it: acme/web
    host: str | None = None
    session_id: str | None = None
    inputs: str = Field(default="[]", sa_type=Text)  # the Inputs' ids
    steered: str | None = Field(default=None, sa_type=Text)  # those of them that came in the middle of it
    report: str | None = Field(default=None, sa_type=Text)
    status_address: str | None = Field(default=None, sa_type=Text)
    status_message_id: str | None = None
    input_tokens: int = Field(default=0, sa_type=BigInteger)
    output_tokens: int = Field(default=0, sa_type=BigInteger)
    cost_usd: float | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None


class TranscriptRow(SQLModel, table=True):
    __tablename__ = "transcripts"

    ticket_id: str = Field(primary_key=True)
    turn: int = Field(primary_key=True)
    entry: int = Field(primary_key=True)
    body: str = Field(sa_type=Text)


class WriteRow(SQLModel, table=True):
    __tablename__ = "writes"
    __table_args__ = (_unindexed("writes"),)

    id: str = Field(primary_key=True)
    ticket_id: str | None = Field(default=None, index=True)
    kind: str
    status: str = Field(index=True)
    held: bool = False
    attempts: int = 0
    error: str | None = Field(default=None, sa_type=Text)
    cause: str | None = Field(default=None, sa_type=Text)  # the error as a Phrase, where it has one
    address: str = Field(sa_type=Text)  # where it goes, fixed at the first attempt
    text: str = Field(sa_type=Text)  # whole, as people see it
    created_at: datetime = Field(index=True)
    finished_at: datetime | None = None
    is_indexed: bool | None = None
    body: str = Field(sa_type=Text)


class PostRow(SQLModel, table=True):
    """One part of a write. With no `message_id`, its sending began and the outcome is unknown."""

    __tablename__ = "posts"
    __table_args__ = (Index("ix_posts_lane_begun", "lane", "begun_at"),)

    key: str = Field(primary_key=True)
    write_id: str = Field(index=True)
    source: str
    lane: str  # its Address's `destination`
    thread: str
    ticket_id: str | None = None
    message_id: str | None = Field(default=None, index=True)
    begun_at: datetime


class AnswerRow(SQLModel, table=True):
    __tablename__ = "answers"

    trigger_id: str = Field(primary_key=True)
    write_id: str = Field(primary_key=True, index=True)


class BlobRow(SQLModel, table=True):
    __tablename__ = "blobs"

    id: str = Field(primary_key=True)
    ticket_id: str = Field(index=True)
    created_at: datetime
    content: bytes = Field(sa_type=LargeBinary)


class SearchRow(SQLModel, table=True):
    """The words of a Trigger or a Ticket. The migration adds each database's full-text index, `search_words`."""

    __tablename__ = "search"
    __table_args__ = (Index("ix_search_order", "kind", "at", "subject", "source", "fate"),)

    id: int = Field(primary_key=True, sa_type=BigInteger().with_variant(Integer(), "sqlite"))
    kind: str
    subject: str = Field(index=True)  # its id
    at: datetime
    source: str
    fate: str | None = None  # a Trigger's
    words: str = Field(sa_type=Text)


class DismissalRow(SQLModel, table=True):
    """An operator has seen a Ticket's or a write's failure. One after `up_to` needs a person again."""

    __tablename__ = "dismissals"

    subject: str = Field(primary_key=True)  # its id
    up_to: datetime


class TicketLinkRow(SQLModel, table=True):
    __tablename__ = "ticket_links"

    digest: str = Field(primary_key=True)
    ticket_id: str = Field(index=True)
    thread: str
    expires_at: datetime


class CheckpointRow(SQLModel, table=True):
    """Of one checkout, after a turn that changed it. With a `problem` there is nothing else."""

    __tablename__ = "checkpoints"

    ticket_id: str = Field(primary_key=True)
    folder: str = Field(primary_key=True)
    turn: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    problem: str | None = Field(default=None, sa_type=Text)
    body: str | None = Field(default=None, sa_type=Text)
    of_turn: bytes | None = Field(default=None, sa_type=LargeBinary)  # a Diff, compressed
    of_ticket: bytes | None = Field(default=None, sa_type=LargeBinary)
    bundle: bytes | None = Field(default=None, sa_type=LargeBinary)


class AssessmentRow(SQLModel, table=True):
    """What one call of the assessor's model used."""

    __tablename__ = "assessments"

    id: str = Field(primary_key=True)
    sender: str
    started_at: datetime = Field(index=True)
    input_tokens: int = Field(sa_type=BigInteger)
    output_tokens: int = Field(sa_type=BigInteger)
    cost_usd: float | None = None


class MemoryRow(SQLModel, table=True):
    __tablename__ = "memories"

    number: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    scope: str = Field(index=True)
    body: str = Field(sa_type=Text)


class ProposalRow(SQLModel, table=True):
    __tablename__ = "proposals"

    id: str = Field(primary_key=True)
    ticket_id: str = Field(index=True)
    body: str = Field(sa_type=Text)


class JobRow(SQLModel, table=True):
    __tablename__ = "jobs"

    id: str = Field(primary_key=True)
    body: str = Field(sa_type=Text)


class PrunedRow(SQLModel, table=True):
    """All that stays of an old Trigger: enough to know a duplicate."""

    __tablename__ = "pruned"

    digest: str = Field(primary_key=True)  # of its id
    pruned_at: datetime


class PlaceRow(SQLModel, table=True):
    """The highest number among a place's pruned Tickets."""

    __tablename__ = "places"

    place: str = Field(primary_key=True)
    number: int


class PolicyRow(SQLModel, table=True):
    __tablename__ = "policies"

    seq: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    version: str = Field(index=True)
    origin: str
    applied_at: datetime
    announced: bool = False
    body: str = Field(sa_type=Text)


class PositionRow(SQLModel, table=True):
    __tablename__ = "positions"

    source: str = Field(primary_key=True)
    stream: str = Field(primary_key=True)
    position: int = Field(sa_type=BigInteger)


class NoteRow(SQLModel, table=True):
    __tablename__ = "notes"

    source: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    value: str = Field(sa_type=Text)


class LeaseRow(SQLModel, table=True):
    __tablename__ = "leases"

    source: str = Field(primary_key=True)
    holder: str
    expires_at: datetime
    up: bool = False
    detail: str = Field(default="", sa_type=Text)
    changed_at: datetime
