"""The status message and an agent's question, whose buttons outlast the gateway that showed them."""

import pytest

from tests.agents.scripted_acp import call
from tests.discord.team import BOUND, by_slash, reasons, shown
from tests.harness.waiting import eventually


async def restart(discord, s):
    await s.gateway.restart()
    await discord.until(lambda: discord.bot.identifies == 2)


async def test_the_status_shows_progress_and_its_button_stops_the_work(discord, deploy):
    s = await deploy({"session": {"statusAfterSeconds": 0.01}})
    await by_slash(discord, discord.general, "spawn", "On it", task="tool rm *.o *.a; pause never")
    status = await discord.wait_for_post(discord.general, "Coder is working")
    await restart(discord, s)

    await shown(await discord.press(discord.bob, status, "Stop"), "allowFrom")
    await discord.until(lambda: "Using `rm *.o *.a`" in status.content)
    assert s.tickets()[0].state == "open"
    await shown(await discord.press(discord.alice, status, "Stop"), "Stopped")
    await eventually(lambda: s.tickets()[0].phase == "stopped" and status not in discord.posts())


@pytest.mark.parametrize("bound", [True, False])
async def test_a_choice_is_taken_from_those_who_may_give_it_and_then_shows(discord, deploy, bound):
    carol = discord.add_user("carol")
    s = await deploy(allowFrom=[discord.alice.id, carol.id], threadBindings=BOUND if bound else {})
    ask = call("ask", question="Which one?", choices=["say the first", "turns"])
    discord.mention(discord.alice, discord.general, ask)
    question = (await discord.until(lambda: [it for it in discord.posts() if it.buttons]))[0]
    assert (question.content, bool(question.webhook_id)) == ("Which one?", bound)
    await restart(discord, s)

    await shown(await discord.press(discord.bob, question, "say the first"), "Only the person who asked")
    await discord.press(carol, question, "turns")
    assert (await discord.wait_for_post(question.channel, "turn ")).content == "turn 2"
    await discord.until(lambda: all(question.button(label).get("disabled") for label in question.buttons))
    assert question.button("turns")["style"] != question.button("say the first")["style"]
    assert question.content == "Which one?"
    await eventually(lambda: [it.attention for it in s.tickets()] == [None])


async def test_a_stopped_tickets_choice_is_not_taken_for_a_new_request(discord, deploy):
    s = await deploy()
    discord.mention(discord.alice, discord.general, call("ask", question="Go on?", choices=["yes"]))
    question = await discord.wait_for_post(discord.general, "Go on?")
    discord.reply(discord.alice, question, "/stop")
    await eventually(lambda: [it.phase for it in s.tickets()] == ["stopped"])
    await shown(await discord.press(discord.alice, question, "yes"), "no longer in use")


async def test_a_choice_is_never_a_command_and_a_reply_to_a_status_joins_its_ticket(discord, deploy):
    s, alice = await deploy({"session": {"statusAfterSeconds": 0.01}}), discord.alice
    ask = call("ask", question="Go on?", choices=["Stop"])
    discord.mention(alice, discord.general, f"pause go; {ask}")
    status = await discord.wait_for_post(discord.general, "is working")
    [ticket] = await eventually(s.tickets)
    assert await reasons(s, discord.reply(alice, status, ask)) == ["fanned_out"]

    await eventually(s.ticket_dir(ticket.id).exists)
    (s.ticket_dir(ticket.id) / "go").touch()
    question = await discord.wait_for_post(discord.general, "Go on?")
    assert await reasons(s, await discord.press(alice, question, "Stop")) == ["fanned_out"]
