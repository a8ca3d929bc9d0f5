from tests.discord.conftest import deploy, discord  # noqa: F401
