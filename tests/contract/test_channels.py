"""What every Channel promises, through the real delivery activity and ledger."""

import pytest

from schemas.phrase import say
from tests.contract.conftest import also


@pytest.fixture
async def address(service, rig):
    """As the Source gives it for a request."""
    await rig.start()
    service.ask("request")
    return (await rig.trigger("request")).reply_to


async def test_each_write_appears_once_and_in_order_whatever_befalls_its_response(service, rig, address):
    faults = [service.drop(*service.posting)]
    await rig.deliver(address, "same words")
    faults.append(service.drop(*service.posting, accept=False))
    await rig.deliver(address, "same words")
    faults.append(service.fail(*service.posting, 502, accept=True))
    await rig.deliver(address, "third")
    faults.append(service.fail(*service.posting, 503, times=2))
    row = await rig.deliver(address, "fourth")
    assert service.said() == ["same words", "same words", "third", "fourth"]
    assert [fault.hits for fault in faults] == [1, 1, 1, 2] and row.status == "delivered"


@also("http")
async def test_a_write_that_is_made_again_after_a_crash_appears_once(service, rig, address):
    for _ in range(2):  # the worker died before Temporal heard of the first
        assert (await rig.deliver(address, "the answer", id="same")).status == "delivered"
    assert service.said() == ["the answer"]


async def test_a_refusal_is_not_retried_and_the_write_is_kept_whole(service, rig, address):
    refusal = service.refuse()
    row = await rig.deliver(address, "the answer")
    assert (row.status, row.text, rig.attempts, refusal.hits) == ("undelivered", "the answer", 1, 1)
    assert row.error and service.said() == []


async def test_retries_are_bounded_and_then_the_requesters_channel_is_tried(
    service, rig, address, monkeypatch
):
    monkeypatch.setattr("activities.delivery.MAX_FAILURES", 3)
    outage = service.fail(*service.posting, 503, times=None)
    row = await rig.deliver(address, "the answer")
    assert (row.status, row.text, outage.hits) == ("undelivered", "the answer", 3)

    service.heal()
    nowhere = address.model_copy(update={"thread": f"{rig.kind}:removed:1"})
    await rig.deliver(nowhere, "rerouted", fallback=address)
    [said] = service.said()
    assert said.startswith("I could not post this where it belongs.") and said.endswith("\nrerouted")


async def test_a_long_text_is_split_with_balanced_fences_and_resumes_after_a_fault(service, rig, address):
    limit = rig.edges.channel(rig.source).max_chars
    lines = [f'print("第 {number:05} 行")' for number in range(limit // 8)]
    service.drop(*service.posting)
    await rig.deliver(address, "\n".join(["```python", *lines, "```"]))
    parts = [part.split("\n") for part in service.said()]
    assert len(parts) > 1 and all((part[0], part[-1]) == ("```python", "```") for part in parts)
    assert [line for part in parts for line in part[1:-1]] == lines


async def test_nobody_is_pinged_and_no_secret_shown(service, rig, address):
    secrets = rig.deployment.settings.secrets
    await rig.deliver(address, f"Look, {service.mentions} at {' and '.join(secrets)}")
    [said] = service.said()
    assert said.startswith("Look, ") and service.pinged() == []
    assert secrets and not [secret for secret in secrets if secret in said]


async def test_a_receipt_is_one_reaction(service, rig):
    await rig.start()
    message = service.ask("request")
    address = (await rig.trigger("request")).reply_to
    for _ in range(2):
        await rig.deliver(address, kind="receipt", id="receipt")
    assert len(message.reactions) == 1 and service.said() == []


@also("http")
async def test_its_own_words_are_in_the_accounts_language(service, rig, address):
    await rig.deliver(address, kind="notice", phrase=say("nothing_to_stop"))
    await rig.start(language="zh")
    await rig.deliver(address, kind="notice", phrase=say("nothing_to_stop"))
    assert service.said() == ["There is nothing to stop here.", "这里没有可以停止的任务。"]
