"""Refusals that mean more to the kit than that one call failed."""

from schemas.ports import ChannelRefused


class PlaceGone(ChannelRefused):
    """The channel or thread no longer exists, or the bot has left it."""


class CredentialsRefused(ChannelRefused):
    """No call can succeed, so the run ends rather than misjudge a message."""
