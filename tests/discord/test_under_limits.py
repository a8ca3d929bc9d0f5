"""What people see when Discord's limits bite."""

import pytest

from tests.discord.team import BOUND, answer_to

pytestmark = pytest.mark.full


async def test_each_request_gets_a_thread_until_the_bucket_is_empty_and_then_an_answer_in_place(
    discord, deploy
):
    discord.limits.set("threads", 2, 300)
    await deploy(threadBindings=BOUND)
    for number in range(2):
        thread = await discord.thread_of(
            discord.mention(discord.alice, discord.general, f"say number {number}")
        )
        await discord.wait_for_post(thread, f"number {number}")
    for text in ("say in place", "/spawn say in place thread:true"):
        asked = discord.mention(discord.alice, discord.general, text)
        answer = await answer_to(discord, asked, "in place")
        notice = await answer_to(discord, asked, "allows no new thread")
        assert notice.reply_to is answer.reply_to is asked and int(notice.id) < int(answer.id)
    assert len(discord.threads()) == 2


async def test_a_stop_is_told_while_discord_sits_on_every_request_about_the_status(discord, deploy):
    await deploy(
        {"session": {"statusAfterSeconds": 0.01}}, routes=[{"channel": discord.general.id, "agent": "ops"}]
    )
    discord.hold("*", "/channels/*/messages/*", times=None)
    asked = discord.mention(discord.alice, discord.general, "sleep 600")
    status = await discord.wait_for_post(discord.general, "working")
    await answer_to(discord, discord.reply(discord.alice, asked, "/stop"), "Stopped")
    assert status in discord.posts()
    discord.heal()
    await discord.until(lambda: status not in discord.posts())


async def test_an_answers_table_is_posted_as_columns(discord, deploy):
    await deploy(routes=[{"channel": discord.general.id, "agent": "ops"}])
    asked = discord.mention(discord.alice, discord.general, r"printf 'Job|Result\n-|-\nlint|ok'")
    assert (
        await answer_to(discord, asked, "lint")
    ).content == "```\nJob   Result\n----  ------\nlint  ok\n```"
