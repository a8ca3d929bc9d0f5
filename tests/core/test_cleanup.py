"""What the timers put away, a later message finds again."""

from datetime import timedelta
from functools import partial

import psutil
import pytest

from store import threads
from store.tables import TicketRow
from tests.core.probes import (
    AGENTS,
    SECOND,
    assert_sound,
    endings,
    events,
    has_status,
    in_phase,
    refusing,
    runs_of,
    signals_to,
    thread_state,
    thread_workflow,
    ticket_state,
    ticket_workflow,
)
from tests.harness.waiting import eventually

SOON = 0.2 * SECOND


async def test_a_cleaned_ticket_and_a_retired_thread_come_back_from_the_store(stack):
    s = await stack({"cleanup": {"afterHours": SOON, "idleThreadHours": SOON}})
    first = await s.ask("echo $$ > file; cat file", thread="work", id="first")
    ticket_id, home = first.ticket_id, thread_workflow(s, "http:default:work")
    await has_status(s, ticket_workflow(s, ticket_id), "COMPLETED")
    await has_status(s, home, "COMPLETED")
    assert not s.ticket_dir(ticket_id).exists()
    before, retired = s.ticket(ticket_id), (await home.describe()).run_id

    duplicate = await s.ask("echo $$ > file; cat file", thread="work", id="first")
    assert (duplicate.write_id, duplicate.text) == (first.write_id, first.text)
    assert (await home.describe()).run_id != retired
    await has_status(s, home, "COMPLETED")
    assert endings(s, ticket_id) == ["finished"]

    revived = await s.ask("ls; echo empty", thread="work")
    assert (revived.ticket_id, revived.text) == (ticket_id, "empty")
    await has_status(s, ticket_workflow(s, ticket_id), "COMPLETED")
    [after] = s.tickets()
    assert (after.mandate, after.decisions, after.assignments) == (before.mandate, before.decisions, 2)
    assert not s.ticket_dir(ticket_id).exists()
    await assert_sound(s)


@pytest.mark.parametrize(("hours", "started", "cancelled"), [(24, 1, 0), (0.5, 3, 2)])
async def test_only_a_near_cleanup_timer_is_cancelled_for_a_turn(stack, hours, started, cancelled):
    s = await stack({"cleanup": {"afterHours": hours}})
    for _ in range(3):
        ticket = ticket_workflow(s, (await s.ask("true", thread="work")).ticket_id)
        await eventually(partial(has_one_timer, s, ticket))
    runs = await runs_of(s, ticket)
    assert (len(events(runs, "TIMER_STARTED")), len(events(runs, "TIMER_CANCELED"))) == (started, cancelled)


async def has_one_timer(s, workflow):
    runs = await runs_of(s, workflow)
    return len(events(runs, "TIMER_STARTED")) == len(events(runs, "TIMER_CANCELED")) + 1


async def test_a_thread_that_wakes_after_days_stays_while_its_ticket_is_open(stack):
    s = await stack()
    key = "http:default:old"
    await s.ask("/agents", thread="old")
    await thread_workflow(s, key).cancel()
    await has_status(s, thread_workflow(s, key), "CANCELED")
    memory = s.store.read_now(threads.load, key)
    memory.active_at -= timedelta(days=3)
    s.store.write_now(threads.save, key, memory)

    await s.post("sleep 600", thread="old")
    await eventually(lambda: s.tickets() and s.store.read_now(threads.load, key).subscriptions)
    assert not (await thread_state(s, key)).closing


async def test_a_message_that_arrives_as_the_ticket_closes_is_answered(stack):
    s = await stack({"cleanup": {"afterHours": SOON}})
    with refusing(s, "UPDATE", TicketRow, "NEW.closed"):
        ticket_id = (await s.ask("echo 0", thread="edge")).ticket_id

        async def closing():
            return (await ticket_state(s, ticket_id)).saved_closed

        await eventually(closing, "the Ticket to save its last snapshot")
        assert (await s.ask("echo 1", thread="edge")).text == "1"
    await has_status(s, ticket_workflow(s, ticket_id), "COMPLETED")
    assert await signals_to(s, ticket_workflow(s, ticket_id), "input")  # so it was the same run
    assert s.ticket(ticket_id).assignments == 2


async def test_an_idle_open_ticket_ends_and_can_be_revived(stack):
    s = await stack({"agents": AGENTS, "cleanup": {"idleTicketHours": SOON}})
    blocked = await s.ask("silent", thread="idle")
    assert "without a word" in blocked.text
    await in_phase(s, blocked.ticket_id, "ended")
    assert (await s.ask("turns", thread="idle")).text == "turn 2"


async def test_a_timeout_kills_the_tree(stack, tmp_path):
    # The longer one is for a machine so busy that the first runs out before the agent has started.
    limits = {"hasty": 1.5, "patient": 30}
    s = await stack(
        {"agents": {name: AGENTS["main"] | {"timeoutSeconds": it} for name, it in limits.items()}}
    )
    pids = tmp_path / "tree"
    for name in limits:
        reply = await s.ask(f"/spawn spawn {pids}; wait never agent:{name}")
        assert reply.outcome == "failed" and f"agents.{name}.timeoutSeconds" in reply.text
        if pids.exists():
            break
    alive = {it.pid for it in psutil.process_iter(["status"]) if it.info["status"] != psutil.STATUS_ZOMBIE}
    tree = set(map(int, pids.read_text().split()))
    assert len(tree) == 3 and not tree & alive
