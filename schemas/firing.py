"""One firing of a scheduled job. Histories hold only the job's name; the config or the store has the rest."""

from datetime import UTC, datetime

from schemas.base import Value
from schemas.ids import source_id

SCHEDULE_SOURCE = source_id("schedule", None)
VIA_SCHEDULE = "schedule"
FIRING_WORKFLOW = "Firing"
FIRE_ACTIVITY = "fire"
SCHEDULE_PREFIX = "threadwork/job/"


def schedule_id(job: str) -> str:
    return SCHEDULE_PREFIX + job


class Firing(Value):
    job: str
    at: datetime  # when it was due

    @property
    def own_id(self) -> str:
        return f"{self.job}@{self.at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
