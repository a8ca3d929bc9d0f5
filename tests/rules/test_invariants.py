"""A seeded search over the rules: any order of jobs, duplicates, crashes, Policy changes, stops and revivals."""

from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from schemas import calls, signals
from schemas.hooks import EndedEvent
from schemas.ids import ticket_id_for
from schemas.mandate import Actor
from schemas.outbox import Failed
from schemas.phrases.en import PHRASES
from schemas.trigger import Command
from tests.rules.world import BINDING, World, key
from workflows.rules.gate import RANK, standing_of

RULES = {"policy": {"acceptMode": "auto", "rules": [{"id": "red", "when": "CI fails", "scope": "Fix it"}]}}
OPEN = {"allowBots": ["bot"], "admission": {"unlistedUnaddressed": "inferred"}}
POLICIES = [
    {"channels": {"discord": {"allowFrom": ["ann", "bob"]}}},
    {"channels": {"discord": {"allowFrom": ["bob"]}}},
    {"channels": {"discord": {"guests": "quiet"}}},
    {"policy": {"acceptMode": "observe"}},
    {"policy": {"acceptMode": "auto"}},
]
COMMANDS = [
    "/stop",
    "/stop 1",
    "stop",
    "/retry",
    "/focus 1",
    "/focus 2",
    "/unfocus",
    "/attach 1",
    "/unsubscribe",
]
COMMANDS += [
    "/agents",
    "/session ttl 1h",
    "/spawn more",
    "/spawn more thread:true agent:shell",
    "/handoff shell",
]

threads = st.sampled_from(["t", "t", "u"])
senders = st.sampled_from(["ann", "ann", "bob", "guest", "bot", "ci"])
choices = st.integers(0, 20)
# How many jobs get done after a step: none piles up races, and all lets the story move on.
paces = st.sampled_from([0, 1, 3, 8, 200, 200])


class Deployment(RuleBasedStateMachine):
    @initialize(model=st.booleans(), bound=st.booleans(), order=st.randoms(use_true_random=True))
    def begin(self, model, bound, order):
        self.world = World(RULES | {"channels": {"discord": OPEN}}, model=model)
        self.world.configure(BINDING if bound else {})
        self.order = order
        self.sent = []
        self.policies = {self.world.policy.version: self.world.policy}
        self.at_stop = {}

    def advance(self, pace):
        for _ in range(pace):
            if jobs := self.world.doable():
                self.world.do(self.order.choice(jobs))
                self.a_stopped_ticket_gets_and_says_nothing()

    def send(self, trigger, pace):
        self.sent.append(trigger)
        self.world.submit(trigger)
        self.advance(pace)

    def pick(self, kind, index):
        jobs = [job for job in self.world.jobs() if isinstance(job[2], kind)]
        return jobs[index % len(jobs)]

    def has(self, kind):
        return any(isinstance(job[2], kind) for job in self.world.jobs())

    @rule(by=senders, thread=threads, addressed=st.booleans(), both=st.booleans(), pace=paces)
    def message(self, by, thread, addressed, both, pace):
        also = ["u" if thread == "t" else "t"] if both else []
        self.send(self.world.trigger("work", by, thread, addressed=addressed, also=also), pace)

    @rule(thread=threads, pace=paces)
    def request(self, thread, pace):
        self.send(self.world.trigger("work", "ann", thread), pace)

    @rule(
        text=st.sampled_from(COMMANDS),
        by=st.sampled_from(["ann", "bob", "guest"]),
        thread=threads,
        pace=paces,
    )
    def command(self, text, by, thread, pace):
        self.send(self.world.trigger(text, by, thread), pace)

    @precondition(lambda self: self.sent)
    @rule(index=choices, how=st.sampled_from(["again", "again", "edit", "deletion"]), pace=paces)
    def repeat_or_change(self, index, how, pace):
        trigger = self.sent[index % len(self.sent)]
        if how != "again" and trigger.by_person and not trigger.command:
            fields = {"kind": how, "refers_to": trigger.original_id, "threads": trigger.threads}
            trigger = self.world.trigger("changed", trigger.actor.id, **fields)
        self.send(trigger, pace)

    @precondition(lambda self: self.has(calls.RunAssignment))
    @rule(
        index=choices,
        kind=st.sampled_from(["ready", "ready", "waiting", "blocked", "failed", "dropped", None, "crash"]),
        pace=paces,
    )
    def turn_ends(self, index, kind, pace):
        machine, lane, request = self.pick(calls.RunAssignment, index)
        if kind == "crash":
            self.world.complete(machine, lane, Failed(error="heartbeat"))
        else:
            self.world.finish(kind, "words", request.ticket_id, settle=False)
        self.advance(pace)

    @precondition(lambda self: self.has(calls.RunAssignment))
    @rule(index=choices, tool=st.sampled_from(["spawn", "hand_back", "follow"]), pace=paces)
    def agent_calls_a_tool(self, index, tool, pace):
        world, request = self.world, self.pick(calls.RunAssignment, index)[2]
        if tool == "spawn":
            actor = Actor(id=request.ticket_id, name="agent", kind="agent")
            task = world.trigger(
                "part", thread=f"spawn{len(world.triggers)}", actor=actor, command=Command(name="spawn")
            )
            world.tool(signals.SpawnChild, request.ticket_id, trigger=task)
        elif tool == "hand_back":
            world.tool(signals.HandBackInput, request.ticket_id, trigger_id=request.inputs[-1].id)
        else:
            world.tool(signals.Follow, request.ticket_id, thread=key("u"))
        self.advance(pace)

    @precondition(lambda self: self.has(calls.Assess))
    @rule(
        decision=st.sampled_from(["accept", "accept", "stop", "ignore", None]),
        rules=st.sampled_from([(), ("red",), ("invented",)]),
        agent=st.sampled_from([None, "shell", "root"]),
        index=choices,
        pace=paces,
    )
    def model_answers(self, decision, rules, agent, index, pace):
        named = ["tinvented", *(ticket.id for ticket in self.world.started)]
        said = {
            "decision": decision,
            "matched_rules": rules,
            "agent": agent,
            "ticket": named[index % len(named)],
        }
        self.world.assess(settle=False, **(said if decision else {"error": "timed out"}))
        self.advance(pace)

    @rule(changes=st.sampled_from(POLICIES))
    def policy_changes(self, changes):
        self.world.configure(changes)
        self.policies[self.world.policy.version] = self.world.policy

    @rule(hours=st.sampled_from([2, 30, 200, 400]))
    def time_passes(self, hours):
        self.advance(200)
        self.world.wait(hours=hours)

    @rule(pace=paces)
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
        """A turn is run again only after a cut-off, a hand-over or a retry, and then says so."""
        for ticket in self.world.started:
            turns = [turn for turn in self.world.turns if turn.ticket_id == ticket.id]
            if any(item.kind == "resume" for turn in turns for item in turn.inputs) or turns[-1:] != [
                t for t in turns[-1:] if t.agent_id == ticket.agent.id
            ]:
                continue
            heard = [item for turn in turns for item in turn.inputs if item.trigger]
            assert len({item.id for item in heard}) == len(heard)
            for thread in ("t", "u"):
                here = [i.trigger for i in heard[1:] if i.by_person and i.trigger.threads == (key(thread),)]
                times = [
                    trigger.at
                    for trigger in here
                    if trigger.kind == "message" and trigger.id not in self.handed_back()
                ]
                assert times == sorted(times)

    def handed_back(self):
        return {
            item.trigger_id for item in self.world.dispositions.values() if item.reason.key == "handed_back"
        }


TestDeployment = Deployment.TestCase
TestDeployment.settings = settings(max_examples=120, stateful_step_count=40)
