"""What every Channel promises, through the real delivery activity and ledger."""

import pytest
import pytest_asyncio

from schemas.address import Address
from schemas.phrase import say
from threadwork.contract.driver import Driver
from threadwork.contract.rig import Rig, WithRig


class LedgerContract(WithRig):
    """The part that holds for a kind whose writes cannot fail too."""

    @pytest_asyncio.fixture
    async def address(self, service: Driver, rig: Rig) -> Address:
        """As the Source gives it for a request."""
        await rig.start()
        service.ask("request")
        return (await rig.trigger("request")).reply_to

    async def test_a_write_that_is_made_again_after_a_crash_appears_once(
        self, service: Driver, rig: Rig, address: Address
    ) -> None:
        for _ in range(2):  # the worker died before Temporal heard of the first
            assert (await rig.deliver(address, "the answer", id="same")).status == "delivered"
        assert service.said() == ["the answer"]

    async def test_its_own_words_are_in_the_accounts_language(
        self, service: Driver, rig: Rig, address: Address
    ) -> None:
        await rig.deliver(address, kind="notice", phrase=say("nothing_to_stop"))
        await rig.start(language="zh")
        await rig.deliver(address, kind="notice", phrase=say("nothing_to_stop"))
        assert service.said() == ["There is nothing to stop here.", "这里没有可以停止的任务。"]


class ChannelContract(LedgerContract):
    async def test_each_write_appears_once_and_in_order_whatever_befalls_its_response(
        self, service: Driver, rig: Rig, address: Address
    ) -> None:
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

    async def test_a_refusal_is_not_retried_and_the_write_is_kept_whole(
        self, service: Driver, rig: Rig, address: Address
    ) -> None:
        refusal = service.refuse()
        row = await rig.deliver(address, "the answer")
        assert (row.status, row.text, rig.attempts, refusal.hits) == ("undelivered", "the answer", 1, 1)
        assert row.error and service.said() == []

    async def test_retries_are_bounded_and_then_the_requesters_channel_is_tried(
        self, service: Driver, rig: Rig, address: Address, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setattr("activities.delivery.MAX_FAILURES", 3)
        outage = service.fail(*service.posting, 503, times=None)
        row = await rig.deliver(address, "the answer")
        assert (row.status, row.text, outage.hits) == ("undelivered", "the answer", 3)

        service.heal()
        nowhere = address.model_copy(update={"thread": f"{rig.kind}:removed:1"})
        await rig.deliver(nowhere, "rerouted", fallback=address)
        [said] = service.said()
        assert said.startswith("I could not post this where it belongs.") and said.endswith("\nrerouted")

    async def test_a_long_text_is_split_with_balanced_fences_and_resumes_after_a_fault(
        self, service: Driver, rig: Rig, address: Address
    ) -> None:
        limit = rig.edges.channel(rig.source).max_chars
        lines = [f'print("第 {number:05} 行")' for number in range(limit // 8)]
        service.drop(*service.posting)
        await rig.deliver(address, "\n".join(["```python", *lines, "```"]))
        parts = [part.split("\n") for part in service.said()]
        assert len(parts) > 1 and all((part[0], part[-1]) == ("```python", "```") for part in parts)
        assert [line for part in parts for line in part[1:-1]] == lines

    async def test_nobody_is_pinged_and_no_secret_shown(
        self, service: Driver, rig: Rig, address: Address
    ) -> None:
        secrets = rig.deployment.settings.secrets
        assert secrets
        await rig.deliver(address, f"Look, {service.mentions} at {' and '.join(secrets)}")
        [said] = service.said()
        assert said.startswith("Look, ") and not any(it in said for it in secrets) and service.pinged() == []

    async def test_a_receipt_is_one_reaction(self, service: Driver, rig: Rig) -> None:
        await rig.start()
        message = service.ask("request")
        address = (await rig.trigger("request")).reply_to
        for _ in range(2):
            await rig.deliver(address, kind="receipt", id="receipt")
        assert len(message.reactions) == 1 and service.said() == []

    async def test_a_message_during_a_turn_gets_a_sign_and_no_words(self, service: Driver, rig: Rig) -> None:
        await rig.start()
        message = service.ask("request")
        address = (await rig.trigger("request")).reply_to
        for sign in ("waiting", "taken", "taken", "dropped"):
            row = await rig.deliver(address, kind="receipt", id=sign, sign=sign)
            assert row.status == "delivered" and message.reactions
        assert service.said() == []
