"""A Ticket that listens in a channel and in a DM shows neither what was for the other."""

import json

from activities.logs import LogActivities
from schemas.base import utcnow
from schemas.calls import ExportLog, assignment_id
from schemas.proposal import AgentProposal
from store import memory, proposals, tickets, triggers
from store.db import insert_new
from store.policies import CurrentPolicy
from store.tables import AssignmentRow
from tests.rules.world import World, key

DM = {"place": "dm", "direct": True}


async def test_a_bare_accept_means_only_a_proposal_that_was_posted_here(desk):
    d, world = desk(), World()
    world.say("work", thread="general", places=("general",))
    ticket = world.ticket()
    d.store.write_now(tickets.save, ticket, False)

    async def accepted(note, posted_in):
        own = {"id": note, "note": note, "destination": key(posted_in)}
        d.store.write_now(proposals.add, AgentProposal(ticket_id=ticket.id, agent="main", at=utcnow(), **own))
        await d.answer(d.request("/accept").model_copy(update={"ticket_ids": (ticket.id,)}))
        return [it.text for it in d.store.read_now(memory.notes)]

    assert await accepted("private", "dm") == []
    assert await accepted("open", "general") == ["open"]


async def test_the_log_of_a_turn_that_was_asked_for_in_private_is_sent_only_there(desk):
    d = desk()
    message = d.request("what is Bob paid?", **DM).trigger
    d.store.write_now(triggers.keep, message)
    turn = {"id": assignment_id("t1", 1), "ticket_id": "t1", "number": 1, "state": "running", "agent": "main"}
    d.store.write_now(insert_new, AssignmentRow, **turn, started_at=utcnow(), inputs=json.dumps([message.id]))

    async def sent(**where):
        request = ExportLog(ticket_id="t1", trigger=d.request("/log", **where).trigger)
        logs = LogActivities(d.settings, d.store, CurrentPolicy(d.settings.current_policy))
        return (await logs.export(request)).file is not None

    assert (await sent(), await sent(**DM)) == (False, True)
