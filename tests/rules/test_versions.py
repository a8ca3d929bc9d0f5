"""What the rules do by their version, and how a run takes its work to a newer one."""

import pytest

from schemas import signals
from schemas.ids import ticket_id_for
from schemas.spawn import SpawnQuestion, SpawnVerdict
from schemas.versions import ADDED_WORDS, FIRST_RULES, NEWEST_RULES
from tests.rules.test_phases import spawn
from tests.rules.world import BINDING, World, key
from workflows.rules.ticket.children import verdict_for


def upgrade(world):
    world.rules = NEWEST_RULES
    for machine in world.machines():
        world.continue_as_new(machine)
    world.settle()


def test_a_newer_command_keeps_its_place_until_the_handover_and_a_stop_does_not_wait(monkeypatch):
    monkeypatch.setitem(ADDED_WORDS, ("Command", "name", "agents"), NEWEST_RULES)
    world = World(BINDING, rules=FIRST_RULES)
    world.say("work")
    timers = world.threads[key("t")].timers()
    newer, behind = world.say("/agents"), world.say("/session ttl", by="bob")
    world.say("/interrupt")
    assert world.said() == ["intro", "interrupted"]
    upgrade(world)
    assert [write.answers for write in world.writes[-2:]] == [(newer.id,), (behind.id,)]
    assert world.threads[key("t")].timers() == timers


def test_a_ticket_keeps_a_newer_signal_for_its_next_run_and_does_not_close_before(monkeypatch):
    monkeypatch.setitem(ADDED_WORDS, ("Order", "name", "attach"), NEWEST_RULES)
    world = World({"cleanup": {"afterHours": 1}}, rules=FIRST_RULES)
    world.say("work")
    world.finish()
    world.say(f"/attach {world.ticket().id}", thread="other")
    world.wait(hours=1)
    assert "attached" not in world.said() and world.tickets
    upgrade(world)
    assert world.said().count("attached") == 1


def test_a_thread_that_has_moved_asks_for_its_terms_again():
    world = World(rules=FIRST_RULES)
    world.say("work")
    upgrade(world)
    world.submit(world.trigger("more"))
    [(_, _, admit)] = world.doable()
    assert admit.known_terms != world.terms.digest


@pytest.mark.parametrize("rules", [FIRST_RULES, NEWEST_RULES])
def test_a_stop_that_is_passed_on_is_answered_once(rules):
    world = World(model=True, rules=rules)
    world.say("work", places=("general",))
    world.say("/stop", thread="own", places=("general",))
    told = [write for write in world.writes if write.phrase]
    assert sorted(write.public for write in told) == [False, True]
    assert any(write.muted for write in told) == (rules > FIRST_RULES)


@pytest.mark.parametrize("rules", [FIRST_RULES, NEWEST_RULES])
def test_the_record_says_which_triggers_were_acted_on(rules):
    world = World(model=True, rules=rules)
    answered = world.say("what time is it?")
    world.assess(decision="ignore", answer="Noon.")
    declined = world.say("nothing")
    world.assess(decision="ignore")
    accepted = world.say("work")
    world.assess(decision="accept")
    world.tool(signals.Follow, thread=key("other"))
    world.settle()
    passed_on, followed = world.say("more"), world.say("aside", thread="other", addressed=False)
    used = {it.trigger_id for it in world.dispositions.values() if it.acted_on}
    assert used == {answered.id, accepted.id, passed_on.id}
    assert "followed" in world.reasons(followed) and world.reasons(declined) == ["declined"]


def verdict(world, trigger):
    question = SpawnQuestion(assignment=1, child_id=ticket_id_for(trigger.id))
    return verdict_for(world.tickets[world.ticket(0).id].run, question)


def test_a_parent_knows_each_spawns_verdict_once_there_is_one():
    world = World(BINDING | {"session": {"maxChildren": 2}})
    world.say("work")
    bound, forbidden, too_many = spawn(world, thread=True), spawn(world, agent="shell"), spawn(world)
    assert verdict(world, bound) is verdict(world, forbidden) is None
    world.settle()
    assert verdict(world, bound).child.bound_thread == world.ticket(1).binding.thread
    assert verdict(world, forbidden).refusal.key == "gate_spawn_not_allowed"
    assert verdict(world, too_many).refusal.key == "too_many_children"

    world.spawning_error = "No."
    vetoed = spawn(world, thread=True)
    world.settle()
    assert verdict(world, vetoed).refusal.key == "spawn_failed"
    overtaken = spawn(world)
    world.finish(ticket_id=world.ticket(0).id, settle=False)
    assert verdict(world, overtaken) == SpawnVerdict()


def test_a_parent_under_the_first_rules_is_sent_no_newer_signal():
    world = World(rules=FIRST_RULES)
    world.say("work")
    world.rules = NEWEST_RULES
    spawn(world)
    world.settle()
    assert len(world.started) == 2 and not world.tickets[world.ticket(0).id].run.postponed
