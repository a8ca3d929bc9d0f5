"""A repository's `allowFrom` holds in someone else's thread too."""

import pytest

from tests.agents.scripted_acp import COMMAND, call
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.git import LoopbackGit

pytestmark = pytest.mark.full


async def test_another_persons_ticket_is_no_way_into_a_repository(stack, tmp_path):
    web, vault = (str(LoopbackGit(tmp_path / "acme", name).path) for name in ("web", "vault"))
    async with LoopbackDiscord() as discord:
        alice, bob = discord.alice, discord.bob
        account = discord.config(allowFrom=[alice.id, bob.id], threadBindings={"spawnSubagentSessions": True})
        await stack(
            {
                "agents": {"main": {"executor": "acp", "command": COMMAND}},
                "repos": {"web": web, "vault": {"url": vault, "allowFrom": [alice.id]}},
                "channels": {"discord": account},
            }
        )
        await discord.connected()
        thread = await discord.thread_of(discord.mention(alice, discord.general, "repo:web say Here"))
        await discord.wait_for_post(thread, "Here")

        for sender, text, answer in (
            (bob, call("add_checkout", repo="vault"), "may use only these repositories: web."),
            (alice, call("add_checkout", echo=True, repo="vault"), "vault is checked out"),
            (bob, "/log", "You may not use one of the repositories"),
            (alice, "/log", "turn 3"),
        ):
            discord.post(sender, thread, text)
            await discord.wait_for_post(thread, answer)
