"""A seeded search over the rules: any order of jobs, duplicates, crashes, Policy changes, stops and revivals."""

import os
import random
from collections import Counter

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from schemas import calls, signals
from schemas.hooks import EndedEvent
from schemas.ids import ticket_id_for
from schemas.jobs import Failed
from schemas.mandate import Actor
from schemas.phrases.en import PHRASES
from schemas.trigger import Command
from tests.rules.world import BINDING, World, key
from workflows.rules.gate import RANK, standing_of

RULES = {"policy": {"acceptMode": "auto", "rules": [{"id": "red", "when": "CI fails", "scope": "Fix it"}]}}
OPEN = {"allowBots": ["bot"], "admission": {"unlistedUnaddressed": "inferred"}}
POLICIES = [
    *[{"channels": {"discord": {"allowFrom": ["ann", "bob"], "guests": "wake"}}}] * 3,
    {"channels": {"discord": {"allowFrom": ["bob"]}}},
    {"channels": {"discord": {"guests": "quiet"}}},
    {"policy": {"acceptMode": "observe"}},
    {"policy": {"acceptMode": "auto"}},
]
COMMANDS = [
    "/stop",
    "/stop N",
    "stop",
    "/retry",
    "/focus N",
    "/focus 2",
    "/unfocus",
    "/attach N",
    "/unsubscribe",
]
COMMANDS += [
    "/agents",
    "/session ttl 1h",
    "/spawn more",
    "/spawn more thread:true agent:shell",
    "/handoff shell",
    "/new",
    "/model",
]

THREADS = ["t", "t", "u"]
EITHER = [False, True]
INDEXES = list(range(12))
# How many jobs get done after a step: none piles up races, and many let the story move on.
PACES = [0, 0, 1, 2, 3, 8, 200, 200]
STEPS = []
WALKS = int(os.environ.get("THREADWORK_TEST_WALKS", "18"))


def step(weight=1, when=lambda self: True, **options):
    """A rule for Hypothesis, which can shrink a failure, and for the long walks, which reach further."""

    def register(method):
        STEPS.extend([(method, when, options)] * weight)
        strategies = {name: st.sampled_from(values) for name, values in options.items()}
        return precondition(when)(rule(**strategies)(method))

    return register


class Deployment(RuleBasedStateMachine):
    @initialize(model=st.booleans(), bound=st.booleans(), seed=st.integers(0, 1_000))
    def begin(self, model, bound, seed):
        self.world = World(RULES | {"channels": {"discord": OPEN}}, model=model)
        self.world.configure(BINDING if bound else {})
        self.order = random.Random(seed)
        self.sent = []
        self.policies = {self.world.policy.version: self.world.policy}
        self.at_stop = {}

    def advance(self, pace):
        for _ in range(pace):
            if not (jobs := self.world.doable()):
                return
            self.world.do(self.order.choice(jobs))
            self.a_stopped_ticket_gets_and_says_nothing()

    def send(self, trigger, pace):
        self.sent.append(trigger)
        self.world.submit(trigger)
        self.advance(pace)

    def pick(self, index):
        jobs = [job for job in self.world.jobs() if isinstance(job[2], calls.RunAssignment)]
        return jobs[index % len(jobs)]

    def an_agent_works(self):
        return self.world.running()

    @step(
        3, by=["ann", "bob", "guest", "bot", "ci"], thread=THREADS, addressed=EITHER, both=EITHER, pace=PACES
    )
    def message(self, by, thread, addressed, both, pace):
        also = ["u" if thread == "t" else "t"] if both else []
        self.send(self.world.trigger("work", by, thread, addressed=addressed, also=also), pace)

    @step(4, thread=THREADS, pace=PACES)
    def request(self, thread, pace):
        self.send(self.world.trigger("work", "ann", thread), pace)

    @step(4, text=COMMANDS, by=["ann", "ann", "bob", "guest"], thread=THREADS, pace=PACES)
    def command(self, text, by, thread, pace):
        latest = str(len(self.world.started))
        self.send(self.world.trigger(text.replace("N", latest), by, thread), pace)

    @step(when=lambda self: self.sent, index=INDEXES, how=["again", "edit", "deletion"], pace=PACES)
    def repeat_or_change(self, index, how, pace):
        trigger = self.sent[-1 - index % len(self.sent)]
        if how != "again" and trigger.by_person and not trigger.command:
            fields = {"kind": how, "refers_to": trigger.original_id, "threads": trigger.threads}
            trigger = self.world.trigger("changed", trigger.actor.id, **fields)
        self.send(trigger, pace)

    @step(when=lambda self: self.sent, index=INDEXES)
    def a_duplicate_changes_nothing(self, index):
        world = self.world
        world.settle()
        before = (len(world.turns), len(world.writes), len(world.dispositions), len(world.decisions))
        world.submit(self.sent[index % len(self.sent)])
        world.settle()
        assert (len(world.turns), len(world.writes), len(world.dispositions), len(world.decisions)) == before

    @step(
        7,
        an_agent_works,
        index=INDEXES,
        kind=[*["ready"] * 5, "waiting", "blocked", "failed", "dropped", None, "crash"],
        pace=PACES,
    )
    def turn_ends(self, index, kind, pace):
        machine, lane, request = self.pick(index)
        if kind == "crash":
            self.world.complete(machine, lane, Failed(error="heartbeat"))
        else:
            self.world.finish(kind, "words", request.ticket_id, settle=False)
        self.advance(pace)

    @step(2, an_agent_works, index=INDEXES, tool=["spawn", "hand_back", "follow"], pace=PACES)
    def agent_calls_a_tool(self, index, tool, pace):
        world, request = self.world, self.pick(index)[2]
        if tool == "spawn":
            actor = Actor(id=request.ticket_id, name="agent", kind="agent")
            task = world.trigger(
                "part", thread=f"spawn{world.now}", actor=actor, command=Command(name="spawn")
            )
            world.tool(signals.SpawnChild, request.ticket_id, trigger=task)
        elif tool == "hand_back":
            world.tool(signals.HandBackInput, request.ticket_id, trigger_id=request.inputs[-1].id)
        else:
            world.tool(signals.Follow, request.ticket_id, thread=key("u"))
        self.advance(pace)

    @step(
        6,
        lambda self: self.world.assessing(),
        decision=["accept", "accept", "stop", "ignore", None],
        rules=[(), ("red",), ("invented",)],
        agent=[None, "shell", "root"],
        index=INDEXES,
        pace=PACES,
    )
    def model_answers(self, decision, rules, agent, index, pace):
        named = ["tinvented", *(ticket.id for ticket in self.world.started)]
        said = {
            "decision": decision,
            "matched_rules": rules,
            "agent": agent,
            "ticket": named[-index % len(named)],
        }
        self.world.assess(settle=False, **(said if decision else {"error": "timed out"}))
        self.advance(pace)

    @step(changes=POLICIES)
    def policy_changes(self, changes):
        self.world.configure(changes)
        self.policies[self.world.policy.version] = self.world.policy

    @step(hours=[2, 30, 200, 400])
    def time_passes(self, hours):
        self.world.settle()
        self.world.wait(hours=hours)

    @step(pace=PACES)
    def workflows_continue_as_new(self, pace):
        for machine in self.world.machines():
            self.world.continue_as_new(machine)
        self.advance(pace)

    @invariant()
    def a_trigger_makes_at_most_one_ticket(self):
        requests = Counter(ticket.request.original_id for ticket in self.world.started)
        assert all(count == 1 for count in requests.values())
        assert all(ticket.id == ticket_id_for(ticket.request.original_id) for ticket in self.world.started)

    @invariant()
    def no_work_without_a_mandate_and_none_stronger_than_the_gate(self):
        mandates = {ticket.id: ticket.mandate for ticket in self.world.started}
        assert all(turn.mandate == mandates[turn.ticket_id] for turn in self.world.turns)
        for ticket in self.world.started:
            policy = self.policies[ticket.mandate.policy_version]
            assert RANK[ticket.mandate.strength] <= RANK[standing_of(ticket.request, policy).strength]
            if ticket.mandate.strength == "inferred":
                assert policy.accept_mode == "auto"
                assert ticket.mandate.matched_rules == ("red",)

    @invariant()
    def one_eval_to_a_thread_and_one_assignment_to_a_ticket(self):
        for machine in self.world.machines():
            queued = [job.effect for jobs in machine.outbox.lanes.values() for job in jobs]
            assert sum(isinstance(effect, calls.Assess | calls.RunAssignment) for effect in queued) <= 1

    @invariant()
    def a_stopped_ticket_gets_and_says_nothing(self):
        world = self.world
        for machine in world.tickets.values():
            if (ticket := machine.run.ticket) and (ticket.phase == "stopped" or ticket.id in self.at_stop):
                turns = sum(turn.ticket_id == ticket.id for turn in world.turns)
                replies = sum(
                    write.ticket_id == ticket.id and write.kind == "reply" for write in world.writes
                )
                assert self.at_stop.setdefault(ticket.id, (turns, replies)) == (turns, replies)
                assert (ticket.phase, ticket.mandate_standing, ticket.inputs) == ("stopped", "withdrawn", [])

    def teardown(self):
        if not hasattr(self, "world"):
            return
        world = self.world
        world.settle()
        while world.assessing() or world.running():
            world.finish() if world.running() else world.assess(decision="ignore")
        self.every_trigger_has_a_disposition()
        self.nothing_is_left_half_done()
        self.each_ticket_hears_its_inputs_once_and_in_order()
        assert all(write.phrase.key in PHRASES for write in world.writes if write.phrase)
        assert all(item.reason.key in PHRASES for item in world.dispositions.values())
        endings = [event.id for event in world.hooks if isinstance(event, EndedEvent)]
        assert len(endings) == len(set(endings))

    def every_trigger_has_a_disposition(self):
        assert {item.trigger_id for item in self.world.dispositions.values()} == set(self.world.triggers)

    def nothing_is_left_half_done(self):
        world = self.world
        for thread in world.threads.values():
            run = thread.run
            assert not (run.stops or run.inbox or run.routing or run.waiting or run.eval)
        tickets = {world.ticket(index).id: world.ticket(index) for index in range(len(world.started))}
        bound = {memory.binding.id for memory in world.memories.values() if memory.binding}
        assert bound == {ticket.binding.id for ticket in tickets.values() if ticket.binding}
        for ticket in tickets.values():
            assert ticket.phase != "starting"
            parent = ticket.request.parent
            assert not (parent and tickets[parent.ticket_id].phase == "stopped" and ticket.phase != "stopped")
            assert not (
                ticket.phase in ("waiting", "ended") and any(i.wakes and i.by_person for i in ticket.inputs)
            )
            assert not (
                ticket.phase == "finishing"
                and all(child.done for child in ticket.children)
                and not ticket.inputs
            )

    def each_ticket_hears_its_inputs_once_and_in_order(self):
        """A turn is run again only after a cut-off, a hand-over or a retry, and then has a note that says so."""
        offers = [it for it in reversed(self.world.signals) if isinstance(it.signal, signals.Offer)]
        offered_by = {(it.ticket_id, it.signal.input.id): it.signal.thread for it in offers}
        for ticket in self.world.started:
            heard, last_at = {ticket.request.id}, {}
            for turn in (turn for turn in self.world.turns if turn.ticket_id == ticket.id):
                again = any(item.kind == "resume" for item in turn.inputs) or turn.agent_id != ticket.agent.id
                for item in (item for item in turn.inputs if item.trigger and item.id != ticket.request.id):
                    assert again or item.id not in heard
                    trigger = item.trigger
                    if (
                        not again
                        and item.by_person
                        and trigger.kind == "message"
                        and self.went_straight(trigger)
                    ):
                        route = trigger.threads, offered_by[ticket.id, item.id]
                        assert last_at.get(route, trigger.at) <= trigger.at
                        last_at[route] = trigger.at
                    heard.add(item.id)

    def went_straight(self, trigger):
        """One that waited for a Decision, or was judged again under a new Policy, may come after later ones."""
        return trigger.id not in self.world.waited and len(self.world.judged_under[trigger.id]) == 1


TestDeployment = Deployment.TestCase
# Shrinking a failure takes minutes, so add Phase.shrink only when there is one to study.
TestDeployment.settings = settings(max_examples=40, stateful_step_count=40, phases=[Phase.generate])


@pytest.mark.parametrize("seed", range(WALKS))
def test_a_long_walk(seed):
    dice, deployment = random.Random(seed), Deployment()
    deployment.begin(model=seed % 3 == 0, bound=seed % 2 == 0, seed=seed)
    for _ in range(250):
        method, when, options = dice.choice(STEPS)
        if when(deployment):
            method(deployment, **{name: dice.choice(values) for name, values in options.items()})
            deployment.one_eval_to_a_thread_and_one_assignment_to_a_ticket()
    deployment.teardown()
    deployment.a_trigger_makes_at_most_one_ticket()
    deployment.no_work_without_a_mandate_and_none_stronger_than_the_gate()
