"""Why a process does not run the config as it is saved."""

from schemas.base import Value


class ConfigState(Value):
    refusal: str | None = None
    restart_for: tuple[str, ...] = ()  # keys
    started_with: str  # the Policy version of the config that it loaded
