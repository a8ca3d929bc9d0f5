"""What the contract needs of a stand-in for a service."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol


class Fault(Protocol):
    hits: int  # the requests that met it


class Driver(Protocol):
    alice: Any  # a listed person, whose `id` is that of their Triggers' actor
    posting: tuple[str, str]  # the method and path of a post, for faults
    mentions: str  # a text that would ping people
    nowhere: str  # a channel that does not exist
    impatient: Mapping[str, Any]  # settings with which the Source soon notices a `cut`

    def account(self) -> dict[str, Any]:
        """The section `channels.<kind>`, with at least one secret."""

    def ask(self, text: str) -> Any:
        """Alice addresses the agent in a new conversation. The message shows its `reactions`."""

    def add(self, text: str) -> Any:
        """She addresses it again in the last one."""

    def chatter(self, text: str) -> None:
        """She writes somewhere that the agent has never been addressed, and not to it."""

    def answer(self, text: str) -> None:
        """She replies to the agent's last post."""

    def repeat(self, message: Any) -> None:
        """The service shows the Source that message again."""

    def place(self) -> str:
        """A channel in which a scheduled job can answer."""

    def said(self) -> Sequence[str]:
        """The agent's posts, oldest first."""

    def pinged(self) -> Sequence[object]:
        """Whom those notified."""

    def cut(self) -> None:
        """The Source hears nothing until `heal`."""

    def refuse(self) -> Fault:
        """Posts are refused for good."""

    def drop(self, method: str, path: str, *, accept: bool = True) -> Fault:
        """The next such request gets no response. With `accept` it takes effect."""

    def fail(
        self, method: str, path: str, status: int, *, times: int | None = 1, accept: bool = False
    ) -> Fault:
        """So many get this status. None is until `heal`."""

    def heal(self) -> None: ...
