"""A Ticket's rarer ways out of a phase."""

import pytest

from schemas import calls, signals
from schemas.mandate import Actor
from schemas.runs import TicketRun
from schemas.trigger import Command
from tests.rules.world import BINDING, World, key
from workflows.rules.ticket.machine import TicketMachine

RESTS = ("waiting", "blocked", "finishing", "interrupted")


def spawn(world, **options):
    """The running agent asks for a child."""
    agent = Actor(id=world.ticket(0).id, name="main", kind="agent")
    trigger = world.trigger("a part", thread="part", actor=agent, command=Command(name="spawn", **options))
    world.tool(signals.SpawnChild, trigger=trigger)
    return trigger


def resting_in(phase, config=None):
    world = World(config)
    world.say("work")
    if phase == "interrupted":
        world.say("/interrupt")
    else:
        if phase == "finishing":
            spawn(world)
        world.finish("ready" if phase == "finishing" else phase, ticket_id=world.ticket(0).id)
    assert world.ticket(0).phase == phase
    return world


@pytest.mark.parametrize(
    ("phase", "command", "after"),
    [
        *((phase, "stop", "stopped") for phase in RESTS),
        *((phase, "interrupt", "interrupted") for phase in ("waiting", "finishing")),
    ],
)
def test_a_command_ends_any_rest(phase, command, after):
    world = resting_in(phase)
    asked = world.say(f"/{command} {world.ticket(0).id}")
    assert [write.outcome for write in world.writes if asked.id in write.answers] == ["ok"]
    assert world.ticket(0).phase == after


@pytest.mark.parametrize("phase", RESTS)
def test_time_ends_any_rest(phase):
    world = resting_in(phase, {"cleanup": {"idleTicketHours": 1}})
    world.wait(hours=1)
    assert world.ticket(0).phase == "ended"


def test_a_request_that_is_deleted_while_its_ticket_starts_ends_it():
    world = World(BINDING)

    def settle_but_for_the_thread():
        while jobs := [job for job in world.doable() if not isinstance(job[2], calls.CallSpawning)]:
            world.do(jobs[0])

    world.submit(request := world.trigger("too late"))
    settle_but_for_the_thread()
    world.submit(world.trigger("", kind="deletion", refers_to=request.id))
    settle_but_for_the_thread()
    assert world.ticket().phase == "starting"
    world.settle()
    assert (world.ticket().phase, world.turns) == ("ended", [])


def test_a_trigger_of_two_threads_reaches_the_ticket_that_waits_on_the_second():
    world = resting_in("waiting")
    both = world.say("heard", thread="home", also=["t"])
    assert world.texts() == ["heard"] and not world.threads[key("home")].run.routing
    world.finish(text="the answer")
    [answer] = [write for write in world.writes if both.id in write.answers]
    assert (answer.ticket_id, answer.text, len(world.started)) == (world.ticket().id, "the answer", 1)


def test_a_revived_run_whose_signal_never_comes_closes_again():
    world = World({"cleanup": {"afterHours": 1}})
    world.say("work")
    world.finish()
    world.wait(hours=1)
    ticket_id = world.ticket().id
    assert not world.tickets
    revived = world.tickets[ticket_id] = TicketMachine(TicketRun(id=ticket_id), world.now)
    world.step(revived, lambda: revived.begin(world.rules))
    world.settle()
    assert world.tickets
    world.wait(minutes=1)
    assert not world.tickets and ticket_id in world.closed and len(world.turns) == 1
