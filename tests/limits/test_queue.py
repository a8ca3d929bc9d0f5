"""The fair queue by itself."""

from contextlib import ExitStack

from hypothesis import given
from hypothesis import strategies as st

from activities.queue import FairQueue


class Crowd:
    """Each name is a sender's letter and a number."""

    def __init__(self, max_running, max_waiting=100, **per_agent):
        self.queue = FairQueue(max_running, per_agent, max_waiting)
        self.places, self._exits = {}, {}

    def join(self, names, agent="main"):
        for name in names.split():
            self._exits[name] = ExitStack()
            self.places[name] = self._exits[name].enter_context(self.queue.join(name[0], agent))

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
