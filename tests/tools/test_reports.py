import asyncio

from tests.agents.scripted_acp import call
from tests.harness.waiting import eventually


async def test_each_report_leaves_the_ticket_in_its_own_state(deploy):
    s = await deploy()

    async def outcome(steps, phase):
        reply = await s.ask(steps)
        await eventually(lambda: (t := s.ticket(reply.ticket_id)) and t.phase == phase, f"{phase}: {steps}")
        return reply

    ready, waiting, blocked, failed, dropped = await asyncio.gather(
        outcome(
            f"{call('report', kind='failed')}; {call('report', kind='ready', text='Done')}; say no", "ended"
        ),
        outcome(f"{call('report', kind='waiting')}; say My last words", "waiting"),
        outcome(call("report", kind="blocked", text="No access"), "blocked"),
        outcome(call("report", kind="failed", text="Cannot be done"), "ended"),
        outcome(f"{call('report', kind='dropped')}; say Never posted", "ended"),
    )
    assert (ready.text, ready.outcome, waiting.text) == ("Done", "ok", "My last words")
    assert "No access" in blocked.text and "Cannot be done" in failed.text
    assert blocked.outcome == failed.outcome == "failed"
    assert (dropped.kind, dropped.text) == ("silence", "")

    crashed = await s.ask(f"{call('report', kind='ready', text='Done')}; crash")
    assert crashed.outcome == "failed" and "status 3" in crashed.text

    wrong = await s.ask(
        f"{call('report', kind='done')}; {call('report', kind='ready', ticket='t1')}; call merge"
    )
    assert "kind: Input should be 'progress'" in wrong.text and "ticket: Extra inputs" in wrong.text
    assert "no such tool. You have: report, ask," in wrong.text


async def test_progress_is_the_status_and_a_question_waits_for_its_answer(discord, deploy_on_discord):
    s = await deploy_on_discord({"session": {"statusAfterSeconds": 0.01}})
    ask = call("ask", question="Which colour?", choices=["prompt", "Blue"])
    steps = f"{call('report', kind='progress', text='Halfway')}; pause go; {ask}; {call('report', kind='waiting')}"
    discord.mention(discord.alice, discord.general, steps)
    await discord.wait_for_post(discord.general, "Halfway")
    [ticket] = await eventually(s.tickets)
    (s.ticket_dir(ticket.id) / "go").touch()

    question = await discord.wait_for_post(discord.general, "Which colour?")
    await eventually(lambda: s.ticket(ticket.id).attention)
    await discord.press(discord.carol, question, "prompt")
    await eventually(lambda: s.ticket(ticket.id).state == "ended")
    answered = s.ticket(ticket.id)
    assert answered.attention is None and len(s.tickets()) == 1
    assert "You asked this question" in answered.last_report.text
    assert "Which colour?" in answered.last_report.text and '"from": "carol"' in answered.last_report.text
