"""What users could see of a run: each Thread as its service shows it, the listings, and the process table."""

import re
from dataclasses import dataclass, field

from tests.chaos.scripts import Message

_STOP_RESPONSE = re.compile(r"Stopped[ .]|There is nothing to stop here|was already stopped")
_UNFOCUS_RESPONSE = re.compile(r"is no longer bound|is not a bound thread")


@dataclass(frozen=True)
class Sent:
    message: Message
    position: int  # among its Thread's messages and posts, by the service's own order
    id: str
    sender: str


@dataclass(frozen=True)
class Post:
    text: str
    position: int
    place: str = ""  # a Thread on Discord spans its channel and its thread

    @property
    def answers(self):
        return re.findall(r"\bdone:(m\d+)", self.text)

    @property
    def lines(self):
        """Of a long answer."""
        return re.findall(r"\bline:(m\d+):(\d+)", self.text)

    @property
    def choice(self):
        """If it asks for permission, the answer that gives it."""
        return "Allow once" if "May I run this?" in self.text else None

    @property
    def is_unfocus_response(self):
        return bool(_UNFOCUS_RESPONSE.search(self.text))

    @property
    def is_status(self):
        return " is working…" in self.text or "This is in the queue" in self.text

    @property
    def is_stop_response(self):
        return bool(_STOP_RESPONSE.search(self.text))

    @property
    def says_killed(self):
        return "was killed by signal 9" in self.text

    @property
    def says_cut_off(self):
        return "times in a row, so I have paused it" in self.text

    @property
    def asks_for_retry(self):
        return self.says_killed or self.says_cut_off


@dataclass
class Transcript:
    name: str
    sent: list[Sent] = field(default_factory=list)
    posts: list[Post] = field(default_factory=list)
    unsent: int = 0  # messages that waited in vain for their thread, or for the answers before them
    agents_killed: int = 0
    swapped: set[frozenset[str]] = field(default_factory=set)  # ids that the service pushed out of order
    alive_at_stop: set[str] = field(default_factory=set)  # Tickets with a process when the stop was answered
    tried_again: int = 0  # slash commands and presses that were repeated, for want of a response
    in_time: set[str] = field(default_factory=set)  # requests known to be changed as they waited
    unheard: set[str] = field(default_factory=set)  # those whose change was delivered, and never took effect

    def change_of(self, ask):
        return next((it.message for it in self.sent if it.message.changes == ask.message.token), None)

    def forms_of(self, ask):
        """Its token, and that of its edit."""
        change = self.change_of(ask)
        return [ask.message.token, *([change.token] if change and change.kind == "edit" else [])]

    @property
    def asks(self):
        return [it for it in self.sent if it.message.kind == "ask" and it.message.listed]

    @property
    def stop(self):
        return next((it for it in self.sent if it.message.kind == "stop" and it.message.listed), None)

    @property
    def stop_response(self):
        after = [it for it in self.posts if self.stop and it.position > self.stop.position]
        return next((it for it in after if it.is_stop_response), None)

    @property
    def answers(self):
        return [token for post in self.posts for token in post.answers]


@dataclass
class Evidence:
    transcripts: list[Transcript]
    strays: list[Post] = field(default_factory=list)  # posts in no Thread of the run
    tickets: list[dict] = field(default_factory=list)  # `threadwork tickets --json`
    bindings: list[dict] = field(default_factory=list)  # `threadwork bindings --json`
    processes: list[str] = field(default_factory=list)  # the Ticket of each agent's process
    crashes: list[str] = field(default_factory=list)  # roles that exited although nobody killed them
