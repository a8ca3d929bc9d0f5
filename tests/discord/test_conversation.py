"""The prompt that an agent gets on Discord, from the whole product."""

import json

import pytest

from tests.agents.scripted_acp import COMMAND
from tests.discord.team import BOUND, answer_to

pytestmark = pytest.mark.full


@pytest.fixture
def team(deploy, tmp_path):
    """Starts the product, and gives a function for the agent's latest prompt."""
    log = tmp_path / "prompts.jsonl"

    async def start(**keys):
        await deploy({"agents": {"main": {"command": [*COMMAND, "--log", str(log)]}}}, **keys)
        return lambda: json.loads(log.read_text().splitlines()[-1])["prompt"]

    return start


async def test_see_above_gives_the_agent_the_ten_messages_above(discord, team):
    alice, bob, general, ops = discord.alice, discord.bob, discord.general, discord.add_channel("ops")
    prompt = await team(threadBindings=BOUND)
    said = [
        (bob, "checkout fails since this morning"),
        (alice, "for everyone?"),
        (bob, "only with a coupon"),
        (alice, f"{bob.mention} which coupon?"),
        (bob, "SPRING10, and any other percentage"),
        (alice, "I can reproduce it on staging"),
        (bob, "the total comes out as NaN"),
        (alice, f"there was a deploy, see <#{ops.id}>"),
        (bob, "that touched discount.py"),
    ]
    for sender, text in said:
        discord.post(sender, general, text, files={"trace.txt": b"NaN"} if "NaN" in text else None)
    discord.alert(general, "Pager", embeds=[{"title": "Checkout errors at 41%"}])
    thread = await discord.thread_of(discord.mention(alice, general, f"see above, and tell {bob.mention}"))
    await discord.wait_for_post(thread, "heard: see above")

    assert thread.name == "see above, and tell @bob"
    first = prompt()
    expected = [text.replace(bob.mention, "@bob").replace(f"<#{ops.id}>", "#ops") for _, text in said]
    offsets = [first.index(text) for text in (*expected, "Checkout errors at 41%")]
    assert offsets == sorted(offsets)
    assert all(it in first for it in ("see above, and tell @bob", "#general", "trace.txt", "Pager"))
    assert "<@" not in first and "<#" not in first

    await answer_to(discord, discord.post(alice, thread, "say thanks"), "thanks")
    assert "SPRING10" not in prompt()


async def test_a_link_brings_its_message_only_for_a_sender_who_may_read_it(discord, team):
    alice, bob = discord.alice, discord.bob
    staff = discord.add_channel(
        "staff", only_for=[discord.add_user("carol")]
    )  # and alice, who owns the server
    prompt = await team(allowFrom=[alice.id, bob.id])
    secret = discord.post(alice, staff, "salaries go up")
    url = f"https://discord.com/channels/{discord.guild_id}/{staff.id}/{secret.id}"
    for sender, brought in (bob, False), (alice, True):
        await answer_to(discord, discord.mention(sender, discord.general, f"say done {url}"), "done")
        assert ("salaries go up" in prompt()) is brought


async def test_without_history_the_turn_runs_and_the_agent_is_told_the_permission(discord, team):
    discord.deny(discord.general, "read_message_history")
    prompt = await team()
    discord.post(discord.bob, discord.general, "checkout fails")
    await answer_to(discord, discord.mention(discord.alice, discord.general, "say done"), "done")
    assert "Read Message History in #general" in prompt() and "checkout fails" not in prompt()
