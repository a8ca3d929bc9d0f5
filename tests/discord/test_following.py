"""An agent may follow only what the person who asked could read."""

import pytest

from gateway.discord.access import may_read
from gateway.discord.rest import Rest
from schemas.settings.discord import DiscordSettings
from tests.agents.scripted_acp import call
from tests.discord.team import answer_to


@pytest.fixture
async def rest(discord):
    rest = Rest(DiscordSettings.model_validate(discord.config()), "channels.discord")
    yield rest
    await rest.close()


async def test_who_may_read_a_place(discord, rest):
    owner, bob, carol, left = discord.alice, discord.bob, discord.add_user("carol"), discord.add_user("left")
    left.in_guild = False
    staff, hidden = discord.add_channel("staff", only_for=[carol]), discord.add_channel("hidden")
    discord.deny(hidden, "view_channel")
    readers = {
        discord.general: [owner, bob, carol, None],
        discord.start_thread(bob, discord.general): [owner, bob, carol, None],
        discord.start_thread(bob, discord.general, private=True): [owner, bob],
        staff: [owner, carol],
        discord.start_thread(carol, staff): [owner, carol],
        discord.start_thread(bob, staff, private=True): [owner],
        discord.dm_channel(bob): [],
        hidden: [],
    }
    for place, expected in readers.items():
        people = (owner, bob, carol, left, None)
        assert [it for it in people if await may_read(rest, place.id, it and it.id)] == expected, place
    assert not await may_read(rest, discord.new_id(), owner.id)
    assert not await may_read(rest, "no id", owner.id)


@pytest.mark.full
async def test_an_agent_follows_a_private_channel_only_for_someone_who_sees_it(discord, deploy):
    bob, carol = discord.bob, discord.add_user("carol")
    staff = discord.add_channel("staff", only_for=[carol])
    await deploy(allowFrom=[bob.id, carol.id])
    secret = discord.mention(carol, staff, "say salaries")
    await discord.wait_for_post(staff, "salaries")

    thread = f"discord:default:{secret.id}"
    steps = "; ".join([call("follow", thread=thread), call("read_thread", thread=thread, echo=True)])
    refused = await answer_to(discord, discord.dm(bob, steps), "")
    assert "may not read" in refused.content and "salaries" not in refused.content
    await answer_to(discord, discord.dm(carol, steps), "salaries")
