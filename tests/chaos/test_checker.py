"""Each rule of the checker fails where it should, and a plan is what its seed and sizes say."""

from collections import Counter

import pytest

from tests.chaos.agent import LONG_LINES
from tests.chaos.checker import check, fates
from tests.chaos.evidence import Evidence, Post, Sent, Transcript
from tests.chaos.plan import FAULTS, SERVICES, make_plan, make_tour
from tests.chaos.scripts import HAS, Message

KILLED = "That failed. The agent was killed by signal 9 (Killed)."
STOPPED = "Stopped “m1” for good, as alice asked."


def ticket(message="m1", sender="alice", **fields):
    mandate = {"triggerId": f"discord:default:{message}", "sender": {"id": sender}}
    return {"id": f"t-{message}", "state": "ended", "phase": "stopped", "mandate": mandate} | fields


def seen(*lines, thread=None, **more):
    """A line is "alice m1", "alice m1 long", "alice /stop", the unlisted "bob m2", or else a post.

    "alice m3 for m2" is an edit, and "alice /delete for m2" a deletion.
    """
    transcript = Transcript("a Thread", **thread or {})
    for position, line in enumerate(lines):
        words, _, changes = line.partition(" for m")
        sender, text, work, *_ = *words.split(), "0", "0"
        if sender in ("alice", "bob"):
            kind = text[1:] if text.startswith("/") else "edit" if changes else "ask"
            fields = {"listed": sender == "alice", "mentions": position == 0, "work": work}
            message = Message(text, kind, changes=changes and f"m{changes}", **fields)
            transcript.sent.append(Sent(message, position, text, sender))
        else:
            transcript.posts.append(Post(line, position))
    return Evidence([transcript], **{"tickets": [ticket()]} | more)


ANSWERED = ("alice m1", "done:m1")
ONE_KILL = {"agents_killed": 1}
SWAPPED = {"swapped": {frozenset(("m1", "m2"))}}
IN_TIME = {"in_time": {"m2"}}
EDITED = (*ANSWERED, "alice m2", "alice m3", "alice m4 for m2")
DELETED = (*ANSWERED, "alice m2", "alice /delete for m2")
QUESTION = ("alice m1 ask", "May I run this?")
LINES = [f"line:m1:{number}" for number in range(LONG_LINES)]
UNBOUND = "This thread is no longer bound."

SOUND = {
    "an edit in time": seen(*EDITED, "done:m4 done:m3", thread=IN_TIME),
    "an edit that is a correction": seen(*EDITED, "done:m2 done:m3", "done:m4"),
    "an edit that came too late": seen(*EDITED, "done:m2 done:m3"),
    "a deletion in time": seen(*DELETED, thread=IN_TIME),
    "a deletion that came too late": seen(*DELETED, "done:m2"),
    "a permission": seen(*QUESTION, "bob /allow", "alice /allow", "done:m1"),
    "a question after its leave was spent": seen(*QUESTION, "alice /allow", QUESTION[1], "done:m1"),
    "a long answer": seen("alice m1 long", *LINES, "done:m1"),
    "a command that was given again": seen(*ANSWERED, UNBOUND, UNBOUND, thread={"tried_again": 1}),
    "a conversation": seen(*ANSWERED, "alice m2", "bob m3", "alice m4", "done:m2 done:m4"),
    "a stranger": seen("bob m1", tickets=[]),
    "a stop withdraws": seen(*ANSWERED, "alice m2", "alice /stop", STOPPED),
    "an answer outruns a stop": seen("alice m1", "alice /stop", "done:m1", STOPPED),
    "a retry": seen("alice m1", KILLED, "alice /retry", "done:m1", thread=ONE_KILL),
    "writing on after a failure": seen("alice m1", "alice m2", KILLED, "done:m2", thread=ONE_KILL),
    "the service swapped them": seen("alice m1", "alice m2", "done:m2 done:m1", thread=SWAPPED),
}

BROKEN = {
    "Requests lost": [
        seen("alice m1"),
        seen(*ANSWERED, "alice m2", "alice m3", "done:m3", "alice /stop", STOPPED),
        seen(*ANSWERED, "alice /stop"),
        seen(*ANSWERED, "alice m2", "bob /stop", STOPPED),
        seen("alice m1", KILLED, "alice /retry", thread=ONE_KILL),
        seen("alice m1", "alice m2", "done:m2", KILLED, thread=ONE_KILL),
        seen("alice m1", "alice m2", "done:m2", thread=SWAPPED),
        seen(*ANSWERED, thread={"unsent": 1}),
        seen(*EDITED, "done:m3"),
        seen(*DELETED, "alice m3"),
        seen(*ANSWERED, "alice m2", "unread:m2.txt Could not be fetched"),
        seen(*QUESTION, "alice /allow"),
        seen("alice m1 long", *LINES[1:], "done:m1"),
    ],
    "Posts repeated": [
        seen(*ANSWERED, "done:m1"),
        seen("alice m1", "done:m1 done:m1"),
        seen(*ANSWERED, "alice /stop", STOPPED, STOPPED),
        seen("alice m1", KILLED, KILLED, "done:m1", thread=ONE_KILL),
        seen("alice m1", KILLED, "done:m1"),
        seen(*EDITED, "done:m4 done:m3", "done:m4"),
        seen("alice m1 long", LINES[0], *LINES, "done:m1"),
        seen(*ANSWERED, UNBOUND, UNBOUND),
        seen(*QUESTION, "bob /allow", QUESTION[1], "alice /allow", "done:m1"),
        seen(*ANSWERED, "alice /stop", STOPPED, STOPPED, thread={"tried_again": 1}),
    ],
    "Answers out of order": [
        seen("alice m1", "alice m2", "done:m2", "done:m1"),
        seen("alice m1", "alice m2", "done:m2 done:m1"),
        seen(*EDITED, "done:m3 done:m4", thread=IN_TIME),
        seen(*EDITED, "done:m4 done:m2 done:m3"),
    ],
    "Changes ignored": [
        seen(*EDITED, "done:m2 done:m3", thread=IN_TIME),
        seen(*DELETED, "done:m2", thread=IN_TIME),
        seen(*DELETED, thread={"unheard": {"m2"}}),
    ],
    "Work without a Mandate": [
        seen("bob m1", tickets=[ticket(sender="bob")]),
        seen(*ANSWERED, tickets=[ticket(sender="bob")]),
        seen(*ANSWERED, tickets=[ticket(), ticket()]),
        seen(*ANSWERED, "alice m2", "done:m2", tickets=[ticket(), ticket("m2")]),
        seen(*ANSWERED, tickets=[]),
        seen(*ANSWERED, "bob m2", "done:m2"),
        seen(*ANSWERED, strays=[Post("done:m1", 9)]),
        seen(*QUESTION, "done:m1"),
        seen(*QUESTION, "bob /allow", "done:m1", "alice /allow"),
    ],
    "Output after a stop": [
        seen("alice m1", "alice /stop", STOPPED, "done:m1"),
        seen("alice m1", "alice /stop", "There is nothing to stop here.", "done:m1"),
        seen(*ANSWERED, "alice /stop", "alice m2", "done:m2", STOPPED),
        seen("alice m1", "alice /stop", STOPPED, thread={"alive_at_stop": {"t-m1"}}),
    ],
    "Left over": [
        seen(*ANSWERED, processes=["t-m1"]),
        seen(*ANSWERED, bindings=[{"ticketId": "t-m1", "threadId": "1"}]),
        seen(*ANSWERED, tickets=[ticket(state="open", phase="working")]),
        seen("alice m1", "main is working…", "done:m1"),
    ],
    "Crashes": [seen(*ANSWERED, crashes=["gateway"])],
}


@pytest.mark.parametrize("name", SOUND)
def test_what_is_sound_passes(name):
    assert check(SOUND[name]) == {}


@pytest.mark.parametrize(("rule", "evidence"), [(rule, it) for rule, all in BROKEN.items() for it in all])
def test_each_rule_fails_alone(rule, evidence):
    assert list(check(evidence)) == [rule]


def test_only_an_answer_counts_as_answered():
    assert fates(SOUND["a stop withdraws"].transcripts[0]) == {"m1": "answered", "m2": "withdrawn"}
    assert fates(SOUND["writing on after a failure"].transcripts[0]) == {"m1": "failed", "m2": "answered"}


def test_a_plan_has_its_sizes_and_every_kind_of_fault():
    plan = make_plan(7, 1000, 100)
    conversations = plan.every_conversation
    assert sum(len(it.messages) for it in conversations) == 1000
    assert {it.service for it in conversations} == set(SERVICES)
    kinds = Counter(fault.kind for fault in plan.faults)
    assert kinds.total() == 100 and set(kinds) == set(FAULTS)
    assert plan == make_plan(7, 1000, 100) != make_plan(8, 1000, 100)


@pytest.mark.parametrize("plan", [make_plan(1, 1000, 100), make_tour()], ids=["make chaos", "the tour"])
def test_each_service_gets_all_that_it_has(plan):
    used = {service: set() for service in SERVICES}
    for conversation in plan.conversations:
        used[conversation.service].update(*(message.features for message in conversation.messages))
    assert used == HAS


def test_too_few_messages_for_the_faults_are_refused():
    with pytest.raises(ValueError, match="100 faults need at least"):
        make_plan(1, 10, 100)
