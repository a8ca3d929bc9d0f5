"""`channels.schedule`."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator
from pydantic.alias_generators import to_camel

from schemas.cron import checked_cron, checked_zone
from schemas.ids import SourceId, source_id
from schemas.policy import SourcePolicy
from schemas.settings.accounts import AccountSettings
from schemas.settings.base import Id, Section

MAX_JOBS = 100
MAX_TASK_CHARS = 20_000

JobName = Annotated[Id, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]


def actor_id(job: str) -> str:
    """No service's user id has this form, so an agent's `allowFrom` cannot confuse a job with a person."""
    return f"job:{job}"


class AnswerSettings(Section):
    source: Id
    """The kind of Source to answer through, such as `discord` or `http`."""
    account: Id = "default"
    """Its account."""
    channel: Id
    """Where, in that Source's terms: a Discord channel's or thread's id, or the name of an `http` thread."""

    @property
    def source_id(self) -> SourceId:
        return source_id(self.source, self.account)


class JobSettings(Section):
    cron: str
    """When it fires: minute, hour, day, month and weekday."""
    time_zone: str = "UTC"
    """The IANA zone in which `cron` is read."""
    task: str = Field(min_length=1, max_length=MAX_TASK_CHARS)
    """What the agent is asked."""
    agent: Id | None = None
    """Who does it. By default the first agent."""
    answer_on: AnswerSettings
    allow_overlap: bool = False
    """Whether it fires while an earlier firing's Ticket is still working."""

    _cron = field_validator("cron")(checked_cron)
    _zone = field_validator("time_zone")(checked_zone)


class ScheduleSettings(AccountSettings):
    jobs: dict[JobName, JobSettings] = Field(default_factory=dict, max_length=MAX_JOBS)
    """By name. Of the keys that every kind has, only `enabled` applies here."""

    @model_validator(mode="after")
    def _only_jobs(self) -> Self:
        if unused := sorted(self.model_fields_set - {"enabled", "jobs"}):
            raise ValueError(f"`{to_camel(unused[0])}` means nothing for scheduled jobs; remove it")
        return self

    def policy(self) -> SourcePolicy:
        return SourcePolicy(allow_from=tuple(sorted(map(actor_id, self.jobs))))
