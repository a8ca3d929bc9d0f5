import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas import calls, signals
from schemas.hooks import EndedEvent
from schemas.mandate import Actor
from schemas.outbox import StartTicket
from schemas.phrase import say
from schemas.report import AssignmentResult, Attention, Report
from schemas.ticket import DEAD_PHASES, OPEN_PHASES
from schemas.trigger import Command
from tests.rules.test_subscriptions import SHELL, ended, working
from tests.rules.world import BINDING, World, key
from workflows.rules.lifecycles import ASSIGNMENT, TICKET, IllegalMove, assignment_after, ticket_after

EVENTS = sorted({event for moves in TICKET.values() for event in moves})


def endings(world):
    return [event.reason for event in world.hooks if isinstance(event, EndedEvent)]


def spawn(world, parent=0, **options):
    parent_id = world.started[parent].id
    actor, command = Actor(id=parent_id, name="main", kind="agent"), Command(name="spawn", **options)
    trigger = world.trigger("part", thread=f"child{world.now:%M%S}", actor=actor, command=command)
    world.tool(signals.SpawnChild, parent_id, trigger=trigger)
    return trigger


@given(st.lists(st.sampled_from(EVENTS), max_size=30))
def test_any_walk_through_the_ticket_table_can_be_stopped_and_stays_stopped(events):
    phase = "starting"
    for event in events:
        try:
            after = ticket_after(phase, event)
        except IllegalMove:
            assert event != "stop" or phase in DEAD_PHASES
            continue
        assert phase not in DEAD_PHASES
        assert after != "starting"
        assert not (phase == "ended" and after in OPEN_PHASES) or event == "revive"
        phase = after


@given(st.lists(st.sampled_from(["start", "finish", "settle"]), max_size=8))
def test_an_assignment_starts_at_most_once_and_has_one_ending(events):
    state, steps = "pending", []
    for event in events:
        if step := assignment_after(state, event):
            state = step[0]
            steps.append(step[1] or event)
    assert state in ASSIGNMENT
    assert steps in ([], ["never_ran"], ["start"], ["start", "finished"], ["start", "cut_off"])


@pytest.mark.parametrize(
    ("kind", "config", "phase", "said"),
    [
        ("waiting", None, "waiting", ["words"]),
        ("ready", None, "ended", ["words"]),
        ("blocked", None, "blocked", ["blocked"]),
        ("failed", None, "ended", ["failed"]),
        ("failed", BINDING, "blocked", ["intro", "failed"]),
        ("dropped", None, "ended", []),
        (None, None, "blocked", ["said_nothing"]),
    ],
)
def test_what_each_report_does(kind, config, phase, said):
    world = working(config)
    world.finish(kind, "words")
    assert (world.ticket().phase, world.said()) == (phase, said)
    assert sum(write.kind == "receipt" for write in world.writes) == 1


@pytest.mark.parametrize(
    ("kind", "phase"), [("ready", "ended"), ("waiting", "waiting"), ("blocked", "blocked")]
)
def test_a_later_turn_that_says_nothing_leaves_the_ticket_as_it_was(kind, phase):
    world = working()
    world.finish(kind)
    world.say("fyi")
    world.finish(None)
    assert (world.ticket().phase, len(world.said())) == (phase, 1)


def test_inputs_that_arrive_during_a_turn_start_the_next_in_order():
    world = working()
    for text in ("one", "two", "three"):
        world.say(text)
    assert len(world.turns) == 1
    world.finish()
    assert (world.texts(), world.turns[-1].session_id, endings(world)) == (
        ["one", "two", "three"],
        "session",
        [],
    )


def test_a_blocked_ticket_holds_ci_until_a_person_writes():
    world = working()
    world.finish("blocked")
    world.say("red", "ci")
    assert len(world.turns) == 1
    world.say("try the other key")
    assert world.texts() == ["red", "try the other key"]


def test_retry_revives_a_failed_run():
    world = working()
    world.finish("failed")
    world.say("/retry")
    assert world.texts() == ["note_retry", "work"]
    world.finish()
    world.say("/retry")
    assert world.said()[-1] == "nothing_to_retry"


def test_an_attention_that_needs_authority_waits_for_it():
    world = working()
    attention = Attention(question="Run it?", choices=("Allow", "Deny"), needs_authority=True)
    world.finish("waiting", "Run it?", attention=attention)
    assert world.writes[-1].choices == ("Allow", "Deny")
    world.say("Allow", "guest")
    assert (len(world.turns), world.ticket().attention) == (1, attention)
    world.say("Deny")
    assert (world.finish().attention, world.ticket().attention) == (attention, None)


def test_ready_waits_for_a_pull_request_and_its_merge_is_told_once():
    world = working()
    world.tool(signals.Follow, thread=key("pr"), pinned=True)
    world.finish()
    assert world.ticket().state == "open"
    world.say("Merged.", "ci", "pr", closes=True)
    assert (world.ticket().state, len(world.turns), world.said()) == ("ended", 1, ["done", "all_done"])
    assert world.writes[-1].address.channel == "t"


def test_a_cut_off_turn_resumes_and_three_in_a_row_block():
    world = working()
    world.crash()
    assert (world.texts(), world.turns[-1].session_id) == (["note_cut_off", "work"], "session")
    world.crash()
    world.crash()
    assert (world.ticket().phase, world.said()) == ("blocked", ["cut_off_repeatedly"])


@pytest.mark.parametrize(("rerun", "turns", "said"), [(False, 1, ["cut_off_command"]), (True, 2, [])])
def test_a_command_runs_again_only_if_its_agent_says_so(rerun, turns, said):
    world = working(SHELL | {"agents": {"shell": {"rerun": rerun}}})
    world.crash()
    assert (len(world.turns), world.said()) == (turns, said)


@pytest.mark.parametrize("text", ["/interrupt", "stop", "Stop!"])
def test_an_interrupt_holds_the_ticket_even_against_a_message_that_it_overtook(text):
    world = working()
    world.submit(world.trigger("and this"), world.trigger(text))
    world.settle()
    world.say("red", "ci")
    assert (world.running(), world.ticket().phase, world.said()) == (None, "interrupted", ["interrupted"])
    world.say("/retry")
    assert world.texts() == ["note_retry", "work", "and this", "red"]


def test_a_hand_over_gives_the_running_turn_to_a_new_session():
    world = working({"agents": {"other": {"executor": "acp", "command": ["x"]}}} | BINDING)
    world.say("/handoff other")
    turn = world.turns[-1]
    assert (turn.agent_id, turn.session_id, world.texts()) == ("other", None, ["note_handoff", "work"])
    assert world.memory().binding.target_session_key == f"agent:other:acp:{turn.ticket_id}"


def test_a_policy_change_is_an_input_that_cancels_nothing():
    world = working()
    for _ in range(2):
        world.signal_ticket(world.ticket().id, signals.PolicyNews(id="p2", note=say("note_policy")))
    assert world.running()
    assert ([item.kind for item in world.ticket().inputs], world.ticket().mandate_standing) == (
        ["policy"],
        "valid",
    )


def test_an_idle_ticket_ends_is_cleaned_up_and_can_still_be_revived():
    world = working()
    world.finish("waiting")
    world.wait(days=13)
    assert world.ticket().state == "open"
    world.wait(days=2)
    assert (world.ticket().state, world.ticket().cleaned, endings(world)) == ("ended", False, ["idle"])
    world.wait(days=7)
    assert not world.machines()
    world.say("back again", addressed=False)
    assert (len(world.started), world.texts(), world.turns[-1].session_id) == (1, ["back again"], None)


def test_a_hand_over_does_not_tie_a_cleaned_ticket_to_its_old_host():
    world = working({"agents": {"other": {"executor": "acp", "command": ["x"]}}})
    saved = AssignmentResult(ending="finished", report=Report(kind="ready", text="done"), host="old")
    world.complete(*world.running()[:2], saved)
    world.settle()
    assert world.ticket().host == "old"
    world.wait(days=8)
    world.submit(world.trigger(f"/handoff other {world.ticket().id}"))
    while not isinstance((job := world.doable()[0])[2], calls.SettleAssignment):
        world.do(job)
    world.complete(*job[:2], saved)
    world.say("back again", addressed=False)
    assert (world.turns[-1].agent_id, world.turns[-1].host) == ("other", None)


def test_a_stop_reaches_a_ticket_that_is_still_starting():
    world = World(BINDING)
    world.submit(world.trigger("work"))
    while not any(isinstance(job[2], StartTicket) for job in world.jobs()):
        world.do(world.doable()[0])
    world.submit(world.trigger("/stop"))
    world.settle()
    assert (world.turns, world.ticket().phase, world.memory().binding) == ([], "stopped", None)


def test_a_stop_drops_queued_output_and_does_not_wait_for_the_store():
    world = working()
    world.say("more")
    world.store_away = True
    world.finish(text="too late")
    world.say("/stop")
    assert (world.running(), world.ticket().mandate_standing) == (None, "withdrawn")
    assert any(isinstance(job[2], calls.SettleAssignment) for job in world.jobs())
    world.store_away = False
    world.settle()
    assert world.said() == ["stopped"]


def test_only_a_listed_person_or_the_mandates_sender_may_stop():
    world = working()
    world.configure({"channels": {"discord": {"allowFrom": ["bob"]}}})
    world.say("/stop", "guest")
    assert (world.ticket().state, world.said()) == ("open", [])
    world.say("/stop", "ann")
    assert world.ticket().phase == "stopped"


def test_a_terminated_ticket_counts_as_stopped():
    world = ended(BINDING)
    world.terminate(world.ticket().id)
    world.settle()
    assert (world.ticket().phase, world.memory().binding) == ("stopped", None)
    assert endings(world) == ["completed", "terminated"]


def test_a_busy_parent_gets_every_childs_result_and_ends_after_them():
    world = working()
    for _ in range(5):
        spawn(world)
    refused = spawn(world)
    world.settle()
    assert (len(world.started), world.reasons(refused)) == (6, ["too_many_children"])
    parent, *children = (ticket.id for ticket in world.started)
    for child in children[:4]:
        world.finish(ticket_id=child)
    world.finish(ticket_id=parent)
    assert world.finish(ticket_id=parent).inputs[0].note.key == "child_ready"
    assert (len(world.turns[-1].inputs), world.ticket(0).phase) == (4, "finishing")
    world.finish(ticket_id=children[4])
    world.finish(ticket_id=parent)
    assert (world.ticket(0).state, world.said().count("announcement")) == ("ended", 5)


@pytest.mark.parametrize(
    ("options", "allowed", "reason"),
    [
        ({"agent": "shell"}, [], "gate_spawn_not_allowed"),
        ({"agent": "shell"}, ["shell"], "accepted_spawn"),
        ({"mode": "session"}, [], "session_needs_thread"),
    ],
)
def test_an_agents_spawn_goes_through_the_gate(options, allowed, reason):
    world = working({"agents": {"main": {"allowAgents": allowed}}})
    trigger = spawn(world, **options)
    world.settle()
    assert world.reasons(trigger) == [reason]
    assert all(ticket.mandate.sender.id == "ann" for ticket in world.started)


def test_a_child_may_not_spawn_past_the_depth_limit():
    world = working()
    spawn(world)
    world.settle()
    trigger = spawn(world, parent=1)
    world.settle()
    assert world.reasons(trigger) == ["spawn_too_deep"]


def test_stopping_a_parent_stops_its_children_even_one_that_is_on_its_way():
    world = working()
    spawn(world)
    world.settle()
    spawn(world)
    world.signal_ticket(world.started[0].id, signals.Stop())
    world.settle()
    assert {world.ticket(index).phase for index in range(len(world.started))} == {"stopped"}
    assert (world.running(), world.said()) == (None, ["stopped"])
