"""What every Source promises."""

import pytest
from sqlmodel import Session, update

from store import ledger
from store.tables import PostRow
from threadwork.contract.driver import Driver
from threadwork.contract.rig import Rig, WithRig


class InboxContract(WithRig):
    """The part that holds for a kind with no history or connection too."""

    async def test_the_position_moves_only_once_the_inbox_has_the_trigger(
        self, service: Driver, rig: Rig
    ) -> None:
        await rig.start()
        rig.available = False
        service.ask("held up")
        await rig.until(lambda: rig.refusals)
        await rig.stop()
        rig.available = True
        await rig.start()
        assert rig.texts == ["held up"]

        rig.available, rig.refusals = False, 0
        service.add("with no restart")
        await rig.until(lambda: rig.refusals)
        rig.available = True
        await rig.trigger("with no restart")
        assert rig.texts == ["held up", "with no restart"]

    async def test_its_own_messages_and_chatter_are_dropped_and_a_repeat_has_one_id(
        self, service: Driver, rig: Rig
    ) -> None:
        await rig.start()
        message = service.ask("request")
        request = await rig.trigger("request")
        await rig.deliver(request.reply_to, "an answer")
        service.chatter("not for the agent")
        service.repeat(message)
        service.add("while it runs")
        await rig.trigger("while it runs")

        await rig.start()
        service.repeat(message)
        service.add("after a restart")
        await rig.trigger("after a restart")
        assert "an answer" in service.said()
        assert set(rig.texts) == {"request", "while it runs", "after a restart"}
        assert {trigger.id for trigger in rig.triggers if trigger.text == "request"} == {request.id}
        assert len({trigger.id for trigger in rig.triggers}) == 3


class SourceContract(InboxContract):
    async def test_a_first_start_begins_at_now_and_a_restart_where_it_left_off(
        self, service: Driver, rig: Rig
    ) -> None:
        service.ask("before the first start")
        await rig.start()
        service.ask("first")
        first = await rig.trigger("first")
        assert (first.actor.id, first.addressed, first.source) == (service.alice.id, True, rig.source)

        await rig.stop()
        service.add("missed here")
        service.ask("missed elsewhere")
        await rig.start()
        assert sorted(rig.texts) == ["first", "missed elsewhere", "missed here"]  # up means caught up
        assert (await rig.trigger("missed here")).home == first.home != (await rig.trigger("elsewhere")).home

        await rig.start()
        service.add("last")
        await rig.trigger("last")
        assert len(rig.triggers) == 4

    async def test_a_threads_backlog_arrives_together_and_in_order(self, service: Driver, rig: Rig) -> None:
        await rig.start()
        await rig.stop()
        backlog = [
            "do it",
            *(f"detail {number}" for number in range(105)),
            "/stop",
        ]  # more than any page holds
        service.ask(backlog[0])
        for text in backlog[1:]:
            service.add(text)
        await rig.start()
        [batch] = rig.batches
        assert [trigger.text for trigger in batch] == backlog
        assert len({trigger.home for trigger in batch}) == 1

    async def test_a_reply_to_a_jobs_answer_joins_its_thread_and_a_job_with_no_channel_is_skipped(
        self, service: Driver, rig: Rig
    ) -> None:
        await rig.start()
        await rig.fire(rig.kind, service.place(), "report")
        await rig.deliver(rig.triggers[0].reply_to, "the report", ticket_id="t1")
        service.answer("and then?")
        await rig.trigger("and then?")
        await rig.fire(rig.kind, service.nowhere, "report", minute=1)
        firing, reply, skipped = rig.triggers
        assert (reply.home, firing.skipped) == (firing.home, None)
        assert skipped.skipped and skipped.skipped.key == "firing_no_channel"

    async def test_a_broken_connection_is_shown_as_down_made_again_and_caught_up(
        self, service: Driver, rig: Rig
    ) -> None:
        await rig.start(**service.impatient)
        rig.states.clear()
        service.cut()
        service.ask("unheard")
        await rig.until(lambda: set(rig.states) - {"up"})
        service.heal()
        await rig.trigger("unheard")
        await rig.until(lambda: rig.states[-1] == "up")
        assert rig.texts == ["unheard"]

    async def test_a_reply_that_comes_before_the_ledger_has_its_posts_id_joins_its_thread(
        self, service: Driver, rig: Rig
    ) -> None:
        await rig.start()
        await rig.fire(rig.kind, service.place(), "report")
        [firing] = rig.triggers
        await rig.deliver(firing.reply_to, "the **report**", ticket_id="t1")
        rig.store.write_now(_forget_ids)
        service.answer("and then?")
        assert (await rig.trigger("and then?")).home == firing.home

    async def test_its_scrollback_has_the_conversation_newest_first_under_the_triggers_ids(
        self, service: Driver, rig: Rig
    ) -> None:
        await rig.start()
        if (scrollback := rig.connector.scrollback()) is None:
            pytest.skip("It has no Scrollback.")
        service.ask("request")
        await rig.deliver((await rig.trigger("request")).reply_to, "an answer")
        service.add("follow-up")
        last = await rig.trigger("follow-up")
        newest, answer, *_ = [message async for message in scrollback.earlier(last.places, last.at)]
        assert (newest.id, newest.sender.id, newest.own) == (last.id, last.actor.id, False)
        assert answer.own and "an answer" in answer.text
        assert rig.store.read_now(ledger.post_in, last.reply_to.destination, answer.message_id)
        assert await scrollback.linked("https://example.com/elsewhere") is None


def _forget_ids(session: Session) -> None:
    """As if the worker had died between the service's answer and its own note of it."""
    session.exec(update(PostRow).values(message_id=None))
