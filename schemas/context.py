"""What an agent is shown of the conversation around its Inputs. None of it carries authority."""

from datetime import UTC, datetime

from schemas.base import Value
from schemas.conversation import ThreadTitle
from schemas.ids import ThreadKey
from schemas.trigger import Attachment

MAX_MARKS = 50


def iso_time(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class KeptAttachment(Value):
    """An earlier message's file, which is downloaded only if the agent asks."""

    message_id: str  # as in `Message.id`
    attachment: Attachment


class Excerpt(Value):
    """A Message as an agent gets it: with names, without secrets, and within a size."""

    about: dict[str, object]  # who wrote it, when, and its files
    text: str
    cut: bool = False


class Passage(Value):
    """A run of one place's messages, oldest first."""

    opener: Excerpt | None = None
    messages: tuple[Excerpt, ...] = ()
    before: str | None = None  # there are older ones, and `read_thread` takes this to go on
    withheld: int = 0  # guests' messages, where they are kept quiet
    problem: str | None = None  # why it, or the rest of it, could not be read


class Earlier(Value):
    """What was said in one place that the agent session has not seen."""

    thread: ThreadKey
    title: ThreadTitle
    passage: Passage


class Brought(Value):
    """What a link in a request points at, or why that is not shown."""

    input_id: str
    url: str
    thread: ThreadKey | None = None
    message: Excerpt | None = None
    problem: str | None = None


class Mark(Value):
    """How far an agent session has read in one place."""

    at: datetime | None = None  # None: nothing yet
    ids: tuple[str, ...] = ()  # of the messages at that very time, since some services count whole seconds
    has_opener: bool = False
    problem: str | None = None  # the last that it was told of


class Seen(Value):
    """What one agent session has been shown."""

    marks: dict[str, Mark] = {}  # by place, the most recently read last
    instructions: str = ""  # a digest of the team's, or nothing where it has had none

    def after(self, marks: dict[str, Mark]) -> "Seen":
        others = [(place, mark) for place, mark in self.marks.items() if place not in marks]
        return Seen(marks=dict([*others, *marks.items()][-MAX_MARKS:]))


class Context(Value):
    earlier: tuple[Earlier, ...] = ()
    brought: tuple[Brought, ...] = ()
    has_opener: frozenset[str] = frozenset()  # the Inputs whose `opener` Quote would be a repeat
    seen: Seen = Seen()  # once the agent has this
