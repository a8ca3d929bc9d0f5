"""The monthly quota of calls, which all of a tenant's apps share."""

import asyncio
from types import SimpleNamespace

import pytest

from schemas.ports import ChannelRefused

DAY = 86_400


@pytest.mark.parametrize("groups", [1, 12])
async def test_an_idle_month_costs_under_3000_calls(feishu, rig, monkeypatch, groups):
    for _ in range(groups - 1):
        feishu.add_group(feishu.alice)
    pauses = []

    async def sleep(seconds):
        pauses.append((seconds, feishu.spent + len(feishu.tokens)))
        if len(pauses) > 8:
            await asyncio.Event().wait()
        feishu.advance(seconds)

    monkeypatch.setattr("gateway.feishu.service.asyncio", SimpleNamespace(sleep=sleep))
    await rig.start(until=lambda: len(pauses) > 8)
    calls, seconds = pauses[-1][1] - pauses[0][1], sum(seconds for seconds, _ in pauses[:-1])
    assert 0 < calls * 31 * DAY / seconds < 3_000


@pytest.mark.parametrize("sign", ["a repeat", "rubbish"])
async def test_a_sign_of_loss_has_the_history_read(feishu, rig, sign):
    await rig.start()
    feishu.losing_events = True
    first, _ = (feishu.mention(feishu.alice, feishu.general, text) for text in ("first", "second"))
    feishu.losing_events = False
    if sign == "a repeat":
        feishu.advance(20)
        await rig.connector.check()  # any answer shows Feishu's clock
        feishu.emit_message(first)
    else:
        feishu.connections[-1].send(b"\xff\xff")
    assert (await rig.trigger("second")).via == "poll" and rig.texts == ["first", "second"]


async def test_a_request_is_looked_at_once_more_for_an_edit(feishu, rig, monkeypatch):
    monkeypatch.setattr("gateway.feishu.service.LOOK_AGAIN_SECONDS", 0.01)
    await rig.start()
    request = feishu.mention(feishu.alice, feishu.general, "fix teh build")
    feishu.edit(request, "@_user_1 fix the build", mentions=[feishu.bot])
    edit = await rig.trigger("the build")
    assert (edit.kind, edit.refers_to) == ("edit", rig.triggers[0].id)


async def test_a_spent_quota_is_named_is_not_waited_for_and_leaves_stops_heard(feishu, rig):
    alice = feishu.alice
    await rig.start()
    request = feishu.mention(alice, feishu.general, "request")
    address = (await rig.trigger("request")).reply_to
    feishu.quota = feishu.spent

    row = await rig.deliver(address, "the answer")
    assert (row.status, rig.attempts) == ("undelivered", 1) and "monthly quota" in row.error
    with pytest.raises(ChannelRefused, match=r"monthly quota.*99991403"):
        await rig.connector.check()

    await rig.start(until=lambda: any("monthly quota" in state for state in rig.states))
    feishu.post(alice, request, "/stop", in_topic=True)
    assert (await rig.trigger("/stop")).home == address.thread


async def test_a_spent_quota_makes_no_member_a_stranger(feishu, rig):
    role = f"group:{feishu.general.id}"
    await rig.start(allowFrom=[role], membersSeconds=1e-6)
    feishu.dm(feishu.bob, "before")
    await rig.trigger("before")
    feishu.quota = feishu.spent
    feishu.dm(feishu.bob, "/stop")
    assert (await rig.trigger("/stop")).actor.roles == (role,)


async def test_doctor_says_what_polling_costs_and_what_not_polling_delays(feishu, rig):
    async def warnings(**keys):
        await rig.stop()
        return " ".join(it.text for it in await rig.connect(**keys).check() if it.status == "warning")

    assert await warnings() == ""
    assert "86,400 calls a month" in await warnings(pollSeconds=60)
    assert "set pollSeconds" in await warnings(allowBots=["cli_alerts"])
