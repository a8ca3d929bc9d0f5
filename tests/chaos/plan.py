"""What a run will do, as a pure function of its seed. The timing of real processes is not seeded."""

from dataclasses import dataclass
from itertools import count, cycle
from random import Random

SERVICES = ("discord", "github", "feishu")
PUSHING = ("discord", "feishu")  # GitHub is polled, so it has no connection and no events
SECONDS_PER_MESSAGE, SECONDS_PER_FAULT = 0.4, 2
LONG_OUTAGE_SECONDS = 35  # longer than a gateway's lease
LONG_OUTAGE_FROM_FAULTS = 50

# Each kind: the least and the most seconds that it lasts, and the services that it can be aimed at.
FAULTS = {
    "kill gateway": (0, 3, ()),
    "kill worker": (0, 3, SERVICES),
    "kill agent": (0, 1, SERVICES),
    "kill Temporal": (0, 3, ()),
    "freeze worker": (8, 12, SERVICES),  # longer than temporal.heartbeatSeconds
    "5xx": (1, 4, SERVICES),
    "429": (1, 4, SERVICES),
    "dropped response": (1, 4, SERVICES),
    "reconnect, no resume": (0, 2, PUSHING),
    "duplicate events": (0, 0, PUSHING),
    "reordered events": (2, 4, PUSHING),
    "locked store": (2, 8, ()),
    "absent store": (2, 12, ()),
}


@dataclass(frozen=True)
class Message:
    token: str  # the agent answers with it
    kind: str  # "ask", "stop", "late" (written after the stop), "unfocus" or "retry"
    listed: bool = True
    mentions: bool = False
    pause: float = 0  # since the message before
    work: str = "0"  # seconds, or "hold": until the run lets it go on
    waits_for: str = ""  # "answers" to all before it, or the "work" on the one before it
    early: bool = False  # on Discord it is a reply in the channel, which waits for no thread

    @property
    def text(self):
        return f"{self.token} {self.work}" if self.kind in ("ask", "late") else f"/{self.kind}"


@dataclass(frozen=True)
class Conversation:
    """One Thread."""

    service: str
    messages: tuple[Message, ...]
    at: float | None  # None: a fault starts it

    @property
    def name(self):
        return f"{self.service} {self.messages[0].token}"


@dataclass(frozen=True)
class Fault:
    kind: str
    at: float
    seconds: float
    seed: int  # for its own choices
    bait: Conversation | None  # begun by the fault, so that it is sure to have something to strike


@dataclass(frozen=True)
class Plan:
    seed: int
    conversations: tuple[Conversation, ...]
    faults: tuple[Fault, ...]


def make_plan(seed, messages, faults, kinds=tuple(FAULTS)):
    """The kinds take turns, so all of them occur once there are that many faults."""
    writer = _Writer(Random(seed))
    span = max(messages * SECONDS_PER_MESSAGE, faults * SECONDS_PER_FAULT)
    planned = _faults(writer, faults, kinds, span)
    left = messages - sum(len(fault.bait.messages) for fault in planned if fault.bait)
    if left < 0:
        raise ValueError(f"{faults} faults need at least {messages - left} messages; ask for more.")
    conversations, services = [], cycle(SERVICES)
    while left:
        service = next(services)
        script = writer.script(service)
        if len(script) > left:  # half a script might never end its work
            script = writer.stranger()
        conversations.append(Conversation(service, script, writer.random.uniform(0, span)))
        left -= len(script)
    return Plan(seed, tuple(conversations), planned)


def _faults(writer, number, kinds, span):
    random, order, faults = writer.random, [], []
    while len(order) < number:
        order += random.sample(kinds, len(kinds))
    targets = {kind: cycle(random.sample(FAULTS[kind][2], len(FAULTS[kind][2]))) for kind in kinds}
    long_outage_due = number >= LONG_OUTAGE_FROM_FAULTS
    for index, kind in enumerate(order[:number]):
        seconds, service = random.uniform(*FAULTS[kind][:2]), next(targets[kind], None)
        if kind == "absent store" and long_outage_due:
            seconds, long_outage_due = LONG_OUTAGE_SECONDS, False
        bait = service and Conversation(service, writer.bait(service, kind), None)
        at = (index + random.random()) * span / number
        faults.append(Fault(kind, at, seconds, random.getrandbits(32), bait))
    return tuple(faults)


class _Writer:
    def __init__(self, random):
        self.random, self._numbers = random, count(1)

    def _message(self, kind, **fields):
        random = self.random
        usual = {
            "pause": random.choice((0, 0.2, random.uniform(0, 6), random.uniform(0, 6))),
            "work": random.choice(("0", "0", "0", "0.5", "2", "5")),
            "mentions": kind == "ask" and random.random() < 0.3,
        }
        return Message(f"m{next(self._numbers)}", kind, **usual | fields)

    def _request(self, **fields):
        return self._message("ask", mentions=True, pause=0, **fields)

    def _ending(self, service):
        return (self._message("unfocus", pause=0, waits_for="answers"),) if service == "discord" else ()

    def stranger(self):
        return (self._request(listed=False),)

    def bait(self, service, fault):
        if fault == "kill agent":
            return (self._request(work="hold"), *self._ending(service))
        asks = self._request(work="0"), self._message("ask", pause=0.5, work="0")
        if fault == "duplicate events":  # they come during this last turn, while the Thread is still bound
            asks += (self._message("ask", pause=0, work="2", waits_for="answers"),)
        return (*asks, *self._ending(service))

    def script(self, service):
        random, roll = self.random, self.random.random()
        if roll < 0.12:
            return self.stranger()
        if roll < 0.2:  # a stop that races its request
            return self._request(work="hold"), self._message("stop", pause=random.uniform(0, 1), early=True)
        talk = [self._request()]
        talk += [self._message("ask", listed=random.random() > 0.15) for _ in range(random.randint(0, 8))]
        if random.random() < 0.1:
            talk.insert(1, self._message("stop", listed=False))
        if roll < 0.35:  # a stop of a running turn, and somebody who talks on
            talk.append(self._message("ask", work="hold", waits_for="answers"))
            talk.append(self._message("stop", waits_for="work"))
            return (*talk, self._message("late", listed=random.random() < 0.5))
        if roll < 0.45:  # a stop that races an answer
            return (*talk, self._message("ask", waits_for="answers"), self._message("stop"))
        return (*talk, *self._ending(service))
