"""How a turn fails."""


class TurnFailed(Exception):
    """The message becomes the `failed` Report, so it names the cause and the fix."""
