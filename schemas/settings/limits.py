"""`limits`."""

from pydantic import Field

from schemas.settings.base import Section


class LimitSettings(Section):
    max_running: int = Field(200, ge=1, le=5_000)
    """How many Assignments one worker runs at once. Others wait."""
    max_waiting: int = Field(1_000, ge=0, le=4_000)
    """How many Assignments may wait on one worker. Past this, the sender with the most is refused."""
    min_free_disk_mb: int | None = Field(None, ge=0)
    """New turns wait while the state directory's disk has less free. By default 5% of it, and at most 1,024."""
    messages_per_sender: int | None = Field(None, ge=1, le=100_000)
    """How many messages one sender may give to agents in `windowMinutes`. By default any number."""
    window_minutes: float = Field(60, gt=0, le=7 * 24 * 60)
    """The sliding window of `messagesPerSender`."""
    daily_tokens: int | None = Field(None, ge=1)
    """No turn starts once agents have used this many tokens in a UTC day. By default no limit."""
    daily_cost_usd: float | None = Field(None, gt=0)
    """No turn starts once agents have cost this much in a UTC day. By default no limit."""
    daily_tokens_per_sender: int | None = Field(None, ge=1)
    """As `dailyTokens`, for the Tickets that one sender asked for."""
    daily_cost_usd_per_sender: float | None = Field(None, gt=0)
    """As `dailyCostUsd`, for the Tickets that one sender asked for."""
