"""The fair queue by itself."""

from contextlib import ExitStack
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from activities.queue import FairQueue


def at(name):
    return datetime.fromtimestamp(int(name[1:]), UTC)


class Crowd:
    """Each name is a sender's letter, and the second in which it was asked for."""

    def __init__(self, max_running, max_waiting=100, **per_agent):
        self.queue = FairQueue(max_running, per_agent, max_waiting)
        self.places, self._exits = {}, {}

    def join(self, names, agent="main"):
        for name in names.split():
            self._exits[name] = ExitStack()
            self.places[name] = self._exits[name].enter_context(self.queue.join(name[0], agent, at(name)))

    def leave(self, name):
        del self.places[name]
        self._exits.pop(name).close()

    def who(self, state):
        return [name for name, place in self.places.items() if place.state == state]


def test_senders_take_turns_and_each_keeps_its_order():
    crowd, order = Crowd(1), []
    crowd.join("a1 a2 a3 a4 b1 b2 c1")
    while crowd.places:
        order += crowd.who("running")
        crowd.leave(order[-1])
    assert " ".join(order) == "a1 b1 c1 a2 b2 a3 a4"


def test_a_line_goes_by_when_each_was_asked_for():
    crowd = Crowd(1, max_waiting=2)
    crowd.join("a1 a4 a3 a2")
    crowd.leave("a1")
    assert (crowd.who("running"), crowd.who("refused")) == (["a2"], ["a4"])


def test_later_turns_wait_for_one_that_is_on_its_way_and_other_senders_do_not():
    crowd = Crowd(2)
    crowd.queue.expect("a", [at("a1"), at("a3")])
    crowd.join("a2 b1")
    assert crowd.who("running") == ["b1"]
    crowd.join("a1")
    crowd.queue.expect("a", [at("a3")])
    crowd.leave("b1")
    assert crowd.who("running") == ["a2", "a1"]


def test_nothing_is_waited_for_where_all_fit_or_the_wait_would_refuse_a_turn():
    for crowd in (Crowd(2), Crowd(1, max_waiting=0)):
        crowd.queue.expect("a", [at("a1")])
        crowd.join("a2")
        assert crowd.who("running") == ["a2"]


def test_a_free_slot_goes_to_the_sender_with_the_fewest_running():
    crowd = Crowd(3)
    crowd.join("a1 a2 b1 a3 b2")
    crowd.leave("b1")
    assert crowd.who("running") == ["a1", "a2", "b2"]


def test_a_full_queue_sheds_from_the_longest_line():
    crowd = Crowd(1, max_waiting=3)
    crowd.join("a1 a2 a3 a4 a5 b1")
    assert (crowd.who("waiting"), crowd.who("refused")) == (["a2", "a3", "b1"], ["a4", "a5"])


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["one", "any"])) | st.integers(0, 9)))
def test_no_cap_is_passed_and_nobody_waits_beside_a_free_slot(events):
    crowd = Crowd(3, max_waiting=4, one=1)
    for number, event in enumerate(events):
        if isinstance(event, tuple):
            crowd.join(f"{event[0]}{number}", event[1])
        elif crowd.places:
            crowd.leave(list(crowd.places)[event % len(crowd.places)])
        running, waiting = ([crowd.places[n].agent for n in crowd.who(s)] for s in ("running", "waiting"))
        assert len(running) <= 3 and running.count("one") <= 1 and len(waiting) <= 4
        assert all(len(running) == 3 or (agent == "one" and agent in running) for agent in waiting)
