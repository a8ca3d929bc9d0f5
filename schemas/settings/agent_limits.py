"""An agent's `limits`."""

from typing import Literal

from pydantic import Field

from schemas.settings.base import Section

MB = 2**20

LimitKey = Literal["memoryMb", "processes", "diskMb"]


class AgentLimits(Section):
    memory_mb: int | None = Field(None, ge=16, le=2**30)
    """The memory of all of one Ticket's processes together. By default no limit."""
    processes: int | None = Field(None, ge=8, le=2**22)
    """How many processes one Ticket may have at once. Each thread counts as one. By default no limit."""
    disk_mb: int | None = Field(None, ge=1, le=2**30)
    """The size of one Ticket's directory. By default no limit."""

    @property
    def bounds_processes(self) -> bool:
        return bool(self.memory_mb or self.processes)
