"""Each write appears once, whole and in order, and no secret goes with it."""

import json
from types import SimpleNamespace

from temporalio.testing import ActivityEnvironment

from activities.delivery import DeliveryActivities
from gateway.channel import PlainChannel
from schemas.address import Address
from schemas.calls import Deliver
from schemas.ids import AGENT_ATTRIBUTE, PHASE_ATTRIBUTE
from schemas.ports import FormattingRefused
from schemas.write import Write
from store import ledger
from tests.core.probes import (
    POSTS,
    answers,
    assert_sound,
    bound_thread,
    endings,
    events,
    histories,
    in_phase,
    said,
    ticket_workflow,
)
from tests.harness.database import stored_bytes
from tests.harness.waiting import eventually

SECRET = "hunter2-is-the-deploy-key"


def lines(count):
    return "\n".join(f"line {number + 1}" for number in range(count))


async def test_writes_keep_their_order_through_failures_and_a_very_long_one_is_a_file(discord, deploy):
    s = await deploy(bound=True)
    thread, binding = await bound_thread(discord, s)
    await discord.wait_for_post(thread, "ready")
    held = discord.hold("POST", "/webhooks/**")
    discord.fail("POST", "/webhooks/**", 502, accept=True)
    discord.fail("POST", "/webhooks/**", 503)
    for turns, steps in enumerate(["long 600", "say short", "long 9000", "say last"], 2):
        discord.post(discord.alice, thread, steps)
        await eventually(lambda: endings(s, binding.ticket_id) == ["finished"] * turns)  # noqa: B023
    held.release()

    await discord.wait_for_post(thread, "last")
    _, *parts, short, attached, last = answers(discord, thread)
    assert len(parts) == 3 and "\n".join(parts) == lines(600)
    assert (short, attached, last) == ("short", "The answer is long, so it is attached.", "last")
    [file] = discord.posts(thread, "attached")[0].attachments
    assert file.content.decode() == lines(9000)


async def test_a_refused_write_goes_to_the_requester_or_else_is_kept_whole(discord, deploy):
    s = await deploy(bound=True)
    thread, binding = await bound_thread(discord, s)
    await discord.wait_for_post(thread, "ready")
    discord.fail("POST", "/webhooks/**", 400, code=200000, times=None)
    discord.fail("POST", f"/channels/{thread.id}/messages", 400, code=200000, times=None)
    discord.post(discord.alice, thread, "say rerouted")
    assert "AutoMod" in (await discord.wait_for_post(discord.general, "rerouted")).content

    discord.fail("POST", POSTS, 403, code=50013, times=None)
    discord.post(discord.alice, thread, "long 600")
    [kept] = await eventually(lambda: s.store.read_now(ledger.undelivered, 10))
    assert kept.text.endswith(lines(600)) and kept.ticket_id == binding.ticket_id
    assert "Send Messages" in kept.error

    discord.heal()
    discord.post(discord.alice, thread, "say healed")
    await discord.wait_for_post(thread, "healed")
    assert answers(discord, thread) == ["ready", "healed"] and len(said(discord, discord.general)) == 1


async def test_refused_formatting_is_sent_again_as_plain_text(stack):
    """Discord takes any Markdown, so this has a Channel of its own."""
    sent = []

    class Fussy(PlainChannel):
        async def send(self, part):
            if not part.plain:
                raise FormattingRefused("Too many tables.")
            sent.append(part.text)
            return "posted"

    s = await stack(start=())
    delivery = DeliveryActivities(s.deployment, s.store, SimpleNamespace(channel=lambda _: Fussy()), None)
    write = Write(id="w", kind="reply", address=Address(thread="fussy:default:1", channel="1"), text="| a |")
    for _ in range(2):
        await ActivityEnvironment().run(delivery.deliver, Deliver(write=write))
    assert sent == ["| a |"] and s.store.read_now(ledger.get, "w").status == "delivered"


async def test_histories_are_readable_and_neither_they_nor_the_store_hold_a_secret(discord, deploy):
    config = {"agents": {"main": {"env": {"KEY": "${KEY}"}}}, "session": {"statusAfterSeconds": 0.01}}
    s = await deploy(config, bound=True, env={"KEY": SECRET})
    thread, binding = await bound_thread(discord, s, f"say pasted {SECRET}")
    await discord.wait_for_post(thread, "pasted")
    for steps, end in ("env KEY; say one", "one"), ("long 105; env KEY; long 300; say two", "two"):
        discord.post(discord.alice, thread, steps)
        await discord.wait_for_post(thread, end)
    await in_phase(s, binding.ticket_id, "ended")
    mask = s.deployment.mask(SECRET)
    assert "\n".join(answers(discord, thread)).count(mask) == 3
    assert not [call for call in discord.requests if SECRET in json.dumps(call.body)]

    found = await histories(s)
    kept = [event.SerializeToString() for history in found for event in history.events]
    kept += stored_bytes(s)
    [webhook] = discord.webhooks.values()
    assert any(mask.encode() in content for content in kept)
    for secret in SECRET, discord.bot.token, webhook.token:
        assert not any(secret.encode() in content for content in kept)

    scheduled = events(found, "ACTIVITY_TASK_SCHEDULED")
    for event in scheduled:
        [payload] = event.activity_task_scheduled_event_attributes.input.payloads
        assert payload.metadata["encoding"] == b"json/plain" and json.loads(payload.data)["type"]
    summaries = [
        json.loads(it.user_metadata.summary.data) for it in scheduled + events(found, "TIMER_STARTED")
    ]
    assert {"The binding's TTL", "Assignment 2 to main, alice: env KEY; say one"} <= set(summaries)
    described = await ticket_workflow(s, binding.ticket_id).describe()
    assert (await described.static_summary()).startswith("alice asked: say pasted")
    assert s.ticket(binding.ticket_id).mandate.policy_version in await described.static_details()

    async def search():
        query = f"{AGENT_ATTRIBUTE} = 'main' AND {PHASE_ATTRIBUTE} = 'ended'"
        return [run.id async for run in s.client.list_workflows(query)]

    assert await eventually(search) == [described.id]
    await assert_sound(s)
