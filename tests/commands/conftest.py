import pytest

from tests.commands.desk import Desk
from tests.discord.conftest import deploy as deploy
from tests.discord.conftest import discord as discord
from tests.schedule.conftest import temporal_server as temporal_server


@pytest.fixture
def desk(migrated_store):
    return lambda config=None: Desk(migrated_store, config or {})
