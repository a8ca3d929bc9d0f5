"""What a run will do, as a pure function of its seed. The timing of real processes is not seeded."""

from dataclasses import dataclass
from itertools import cycle
from random import Random

from tests.chaos.scripts import HAS, Message, Writer

SERVICES = tuple(HAS)
PUSHING = ("discord", "feishu", "slack")  # GitHub is polled, so it has no connection and no events
SECONDS_PER_MESSAGE, SECONDS_PER_FAULT = 0.4, 2
TOUR_SECONDS = 10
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
class Conversation:
    """One Thread."""

    service: str
    messages: tuple[Message, ...]
    at: float | None  # None: a fault starts it

    @property
    def is_direct(self):
        return self.messages[0].direct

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

    @property
    def every_conversation(self):
        return [*self.conversations, *(fault.bait for fault in self.faults if fault.bait)]


def make_plan(seed, messages, faults, kinds=tuple(FAULTS), services=SERVICES):
    """The kinds take turns, so all of them occur once there are that many faults."""
    writer = Writer(Random(seed))
    span = max(messages * SECONDS_PER_MESSAGE, faults * SECONDS_PER_FAULT)
    planned = _faults(writer, faults, kinds, services, span)
    left = messages - sum(len(fault.bait.messages) for fault in planned if fault.bait)
    if left < 0:
        raise ValueError(f"{faults} faults need at least {messages - left} messages; ask for more.")
    conversations, in_turn = [], cycle(services)
    while left:
        service = next(in_turn)
        script = writer.script(service)
        if len(script) > left:  # half a script might never end its work
            script = writer.stranger(service)
        conversations.append(Conversation(service, script, writer.random.uniform(0, span)))
        left -= len(script)
    return Plan(seed, tuple(conversations), planned)


def make_tour(services=SERVICES, faults=0):
    """Every script once on each service, at its shortest."""
    writer = Writer(Random(1))
    scripts = [(service, script) for service in services for script in writer.each_script(service)]
    span = max(TOUR_SECONDS, faults * SECONDS_PER_FAULT)
    conversations = tuple(Conversation(*it, writer.random.uniform(0, span)) for it in scripts)
    return Plan(1, conversations, _faults(writer, faults, tuple(FAULTS), services, span))


def _faults(writer, number, kinds, services, span):
    random, order, faults = writer.random, [], []
    aims = {kind: [it for it in FAULTS[kind][2] if it in services] for kind in kinds}
    kinds = [kind for kind in kinds if aims[kind] or not FAULTS[kind][2]]
    while len(order) < number:
        order += random.sample(kinds, len(kinds))
    targets = {kind: cycle(random.sample(aims[kind], len(aims[kind]))) for kind in kinds}
    long_outage_due = number >= LONG_OUTAGE_FROM_FAULTS
    for index, kind in enumerate(order[:number]):
        seconds, service = random.uniform(*FAULTS[kind][:2]), next(targets[kind], None)
        if kind == "absent store" and long_outage_due:
            seconds, long_outage_due = LONG_OUTAGE_SECONDS, False
        bait = service and Conversation(service, writer.bait(service, kind), None)
        at = (index + random.random()) * span / number
        faults.append(Fault(kind, at, seconds, random.getrandbits(32), bait))
    return tuple(faults)
