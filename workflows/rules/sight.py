"""Where a Ticket may be named. Its label says what someone asked for, perhaps in private.

A response is seen by all who can read the place of the command, so the place decides, and not the sender.
"""

from typing import NamedTuple

from schemas.address import Address
from schemas.binding import Binding
from schemas.ids import SourceId, ThreadKey, scoped, source_of
from schemas.phrase import Phrase
from schemas.ticket import Ticket
from schemas.trigger import Trigger

_OPERATORS_KIND = "http"  # whoever has the API's token can read the whole record
_WITHOUT_CORRELATION = ("github",)  # its Threads are as open as their repository, although they do not say so


class Viewpoint(NamedTuple):
    sender: str
    home: ThreadKey
    places: tuple[str, ...]  # as a Trigger's

    @classmethod
    def of(cls, trigger: Trigger) -> "Viewpoint":
        return cls(trigger.sender, trigger.home, trigger.places)

    @property
    def source(self) -> SourceId:
        return source_of(self.sender)

    @property
    def place(self) -> str:
        return scoped(self.source, self.places[-1])


def _kind(source: SourceId) -> str:
    return source.partition(":")[0]


def is_private(trigger: Trigger) -> bool:
    """A thread that everyone in its channel can read has that channel as Correlation."""
    apart = len(trigger.places) > 1 and trigger.place not in trigger.threads
    return trigger.direct or (apart and _kind(trigger.source) not in _WITHOUT_CORRELATION)


def audience_of(trigger: Trigger) -> str:
    """The widest of its places whose readers can all read it."""
    apart = is_private(trigger) and not trigger.direct and _kind(trigger.source) != _OPERATORS_KIND
    return trigger.places[0 if apart else -1]


def sees_trigger(view: Viewpoint, trigger: Trigger) -> bool:
    if _kind(view.source) == _OPERATORS_KIND or trigger.home == view.home:
        return True
    return trigger.place == view.place and (trigger.places == view.places or not is_private(trigger))


def is_hidden(view: Viewpoint, trigger: Trigger) -> bool:
    """It was written in some other DM or private thread."""
    return (
        _kind(trigger.source) != _OPERATORS_KIND and is_private(trigger) and not sees_trigger(view, trigger)
    )


def may_share_answer(message: Trigger, asked: Trigger, binding: Binding | None) -> bool:
    """Whether one answer to both shows neither to new readers. An operator's words are meant for the Ticket's."""
    if destination_of(message.reply_to, binding) == destination_of(asked.reply_to, binding):
        return True
    shown = _kind(message.source) == _OPERATORS_KIND or sees_trigger(Viewpoint.of(asked), message)
    return shown and sees_trigger(Viewpoint.of(message), asked)


def destination_of(address: Address, binding: Binding | None) -> str:
    """Of a Ticket's write, which follows its binding."""
    return (binding.address if binding and binding.address.source == address.source else address).destination


def sees_post(trigger: Trigger, destination: str | None, binding: Binding | None) -> bool:
    """Whether this was written in sight of what a Ticket posted there."""
    around = (scoped(trigger.source, place) for place in trigger.places)
    here = (None, trigger.reply_to.destination, destination_of(trigger.reply_to, binding), *around)
    return _kind(trigger.source) == _OPERATORS_KIND or destination in here


def sees_ticket(view: Viewpoint, ticket: Ticket) -> bool:
    request, subscription = ticket.request, ticket.subscriptions.get(view.home)
    if subscription and not (subscription == "followed" and is_private(request)):
        return True
    posts_here = request.top_level and ticket.requester.destination == view.place  # as a scheduled job does
    return posts_here or sees_trigger(view, request)


def labelled(phrase: Phrase, label: str) -> Phrase:
    """With this in place of any Ticket's label."""
    if "label" not in phrase.params:
        return phrase
    return phrase.model_copy(update={"params": phrase.params | {"label": label}})


def may_label(trigger: Trigger, ticket: Ticket) -> bool:
    """In the response to a command, whose sender may have said the label there already."""
    target = trigger.command and trigger.command.target
    return (target or "").lower() == ticket.label.lower() or sees_ticket(Viewpoint.of(trigger), ticket)
