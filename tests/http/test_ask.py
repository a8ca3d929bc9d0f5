"""From the http Source through a Thread, a Ticket and an Assignment, and back."""

import asyncio

from store import listing
from tests.harness.waiting import eventually


async def test_a_named_thread_continues_its_ticket_in_its_directory(stack):
    s = await stack()
    first = await s.ask("echo kept > note; echo hello", thread="work")
    assert (first.text.strip(), first.outcome) == ("hello", "ok")
    second = await s.ask("cat note", thread="work")
    assert (second.text.strip(), second.ticket_id) == ("kept", first.ticket_id)
    assert (s.ticket_dir(first.ticket_id) / "note").exists()

    elsewhere = await s.ask("cat note")
    assert elsewhere.outcome == "failed"
    assert elsewhere.ticket_id != first.ticket_id

    history = await s.client.get_workflow_handle(f"ticket/{first.ticket_id}").fetch_history()
    started = history.events[0].workflow_execution_started_event_attributes
    assert started.parent_workflow_execution.workflow_id == "thread/http:default:work"


async def test_the_same_id_runs_once_and_has_the_same_reply(stack):
    s = await stack()
    runs = s.directory / "runs"
    text = f"echo run >> {runs}; echo $$"
    together = await asyncio.gather(*(s.ask(text, id="once", thread="a") for _ in range(3)))
    await s.gateway.restart()
    later = [await s.ask(text, id="once", thread=thread) for thread in ("a", "b")]
    assert len({reply.write_id for reply in [*together, *later]}) == 1

    for thread in ("a", "b"):  # each is routed after its Thread's duplicate
        assert (await s.ask(f"cat {runs}", thread=thread)).text.strip() == "run"


async def test_a_caller_hears_of_silence_and_of_a_refusal(stack):
    s = await stack()
    assert (await s.ask("true")).ticket_id

    s.configure({"channels": {"http": {"allowFrom": []}}})
    await s.worker.restart()
    refusal = await s.ask("echo no")
    assert (refusal.outcome, refusal.ticket_id) == ("refused", None)
    assert refusal.text


async def test_a_stop_answers_both_its_sender_and_the_request(stack):
    s = await stack()
    request = await s.post(f"touch {s.directory}/begun; sleep 600")
    await eventually((s.directory / "begun").exists)
    [listed] = await eventually(lambda: s.store.read(listing.tickets, 10, only_open=True))

    stop = await s.http.post(f"/tickets/{listed.id}/stop")
    assert (await s.reply(stop.json()["id"])).outcome in ("ok", "stopped")
    assert (await s.reply(request)).outcome == "stopped"
    await eventually(lambda: s.ticket(listed.id).phase == "stopped")
    assert (await s.http.get("/tickets", params={"open": True})).json() == []
    [shown] = (await s.http.get("/tickets")).json()
    assert (shown["state"], shown["mandateStanding"]) == ("ended", "withdrawn")
