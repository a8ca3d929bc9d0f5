"""Each action, through the real gateway, Temporal and worker."""

import asyncio

import pytest

from gateway.http.token import find_token
from gateway.http.wire import base_url
from panel import triggers as panel_triggers
from schemas.phrase import say
from schemas.phrases.render import render
from store import ledger, timeline, triggers
from tests.agents.scripted_acp import call
from tests.discord.conftest import deploy, discord  # noqa: F401
from tests.discord.team import BOUND, bindings
from tests.harness.waiting import eventually
from tests.panel.rig import Operator


@pytest.fixture
async def sign_in():
    async with Operator() as operator:

        async def sign_in(s):
            operator.base_url = base_url(s.deployment.settings.http)
            await operator.sign_in(find_token(s.deployment))
            return operator

        yield sign_in


async def double_click(operator, form, **typed):
    first, second = await asyncio.gather(operator.submit(form, **typed), operator.submit(form, **typed))
    assert (first.status, second.status) == (200, 200) and first.url == second.url
    return first.url


async def test_start_retry_and_stop(stack, sign_in):
    s = await stack()
    operator = await sign_in(s)
    form = (await operator.open("/tickets/new")).form("/tickets")
    url = await double_click(operator, form, text="echo x >> runs\r\ntest -e mended && wc -l < runs")
    [ticket] = await eventually(lambda: [it for it in s.tickets() if it.failed])
    assert (ticket.mandate.sender_key, ticket.mandate.via) == ("http:default:operator", "panel")
    assert url.path == f"/tickets/{ticket.id}"

    (s.ticket_dir(ticket.id) / "mended").touch()
    await double_click(operator, (await operator.open("/")).form("/retry"))
    page = await operator.open(url)
    await eventually(lambda: s.ticket(ticket.id).last_report.kind == "ready")
    assert s.ticket(ticket.id).last_report.text.strip() == "2"

    page = await operator.sees(
        await double_click(operator, page.form("/stop")), "for good, as operator asked"
    )
    for order in ("retry", "stop"):
        await operator.sees(page.url, f"operator /{order}")
    await eventually(lambda: [it.phase for it in s.tickets()] == ["stopped"])

    # The first form again, as the Back button can bring it.
    refused = await operator.submit(form, text="true", agent="nobody")
    await operator.sees(refused.url, "There is no agent nobody")
    await operator.sees(
        refused.url.copy_add_param("lang", "zh"),
        render(say("no_such_agent", agent="nobody", agents="main"), "zh"),
    )


async def test_answer_resend_and_unbind_reach_a_discord_thread(discord, deploy, sign_in):  # noqa: F811
    s = await deploy(threadBindings=BOUND)
    operator = await sign_in(s)
    ask = call("ask", question="Which one?", choices=["turns", "say the second"])
    thread = await discord.thread_of(discord.mention(discord.alice, discord.general, ask))
    await discord.wait_for_post(thread, "Which one?")
    form = (await operator.sees("/", "Which one?")).form("/answer")
    url = await double_click(operator, form, text="turns")
    assert (await discord.wait_for_post(thread, "turn 2")).webhook_id
    [ticket] = s.tickets()
    await operator.sees(url, "It went to “call ask")
    await eventually(lambda: s.ticket(ticket.id).attention is None)
    assert (await operator.submit(form, text="turns")).status == 200  # a repeat, however late
    second = await operator.submit(form, text="on second thoughts")
    assert second.status == 409 and "on second thoughts" in second.text

    for path in ("/channels/*/messages", "/webhooks/*/*"):
        discord.fail("POST", path, 403, code=50013, times=None)
    discord.post(discord.alice, thread, "say lost words")
    await eventually(lambda: s.store.read_now(ledger.undelivered, 1))
    discord.heal()
    await double_click(operator, (await operator.open("/")).form("/resend"))
    await discord.wait_for_post(None, "lost words")

    [binding] = bindings(s)
    stale = panel_triggers.unbind("stale-key", binding.model_copy(update={"id": "an earlier one"}))
    await s.inbox.submit([stale])
    await operator.sees("/bindings?did=stale-key", "This is not a bound thread")
    url = await double_click(operator, (await operator.open("/bindings")).form("/unbind"))
    await operator.sees(url, "no longer bound")
    await discord.wait_for_post(thread, "has stopped listening")
    await eventually(lambda: not bindings(s))
    for words in ("turn ", "lost words", "has stopped listening"):
        assert len(discord.posts(None, words)) == 1
    assert not discord.posts(None, "bound")  # the responses were for the panel alone


async def test_an_answer_in_place_and_one_that_a_stop_overtook(discord, deploy, sign_in):  # noqa: F811
    s = await deploy()
    operator = await sign_in(s)
    discord.mention(discord.alice, discord.general, call("ask", question="Go on?"))
    question = await discord.wait_for_post(discord.general, "Go on?")
    await operator.submit((await operator.sees("/", "Go on?")).form("/answer"), text="say as you wish")
    await eventually(lambda: len(discord.posts(discord.general, "as you wish")) == 2)
    said = [it.content for it in discord.posts(discord.general, "as you wish")]
    assert said == ["operator wrote in the panel:\n> say as you wish", "as you wish"]

    [ticket] = s.tickets()
    late = panel_triggers.answer("late-key", "yes", ticket.id, *s.store.read_now(timeline.way_in, ticket))
    discord.reply(discord.alice, question, "/stop")
    await eventually(lambda: s.ticket(ticket.id).phase == "stopped")
    await s.inbox.submit([late])
    [disposition] = await eventually(lambda: s.store.read_now(triggers.dispositions_of, [late.id]))
    assert (disposition.kind, disposition.reason.key) == ("filtered", "answer_unheard")
