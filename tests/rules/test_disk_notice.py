"""The notice that a turn waits for disk space."""

from schemas.report import AssignmentResult
from schemas.signals import WaitsForDisk
from tests.rules.world import World


def test_it_is_said_once_however_often_the_turn_is_offered_and_never_after_a_stop():
    world = World()
    world.say("build it")
    for _ in range(2):
        world.tool(WaitsForDisk)
        world.tool(WaitsForDisk)
        world.complete(*world.running()[:2], AssignmentResult(ending="never_ran"))
        world.settle()
    assert world.ticket().assignments == 3 and world.said().count("waits_for_disk") == 1

    world.finish("waiting")
    world.say("go on")
    world.tool(WaitsForDisk)
    world.settle()
    assert world.said().count("waits_for_disk") == 2

    world.finish("waiting")
    world.say("and again")
    ticket = world.ticket()
    world.say("/stop")
    world.signal_ticket(ticket.id, WaitsForDisk(assignment=ticket.assignments))
    world.settle()
    assert world.said().count("waits_for_disk") == 2
