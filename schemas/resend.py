"""Sending an undelivered write again."""

from schemas.base import Value

RESEND_WORKFLOW = "Resend"


class Resend(Value):
    write_id: str
    heartbeat_seconds: float = 6

    @property
    def workflow_id(self) -> str:
        """One for each write, so that two people who ask at once send it once."""
        return f"resend/{self.write_id}"
