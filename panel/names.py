"""The names of the people, places and Tickets on one page, read as its template asks for them."""

import re
from functools import cache

from markupsafe import Markup, escape
from sqlmodel import Session

from schemas.base import headline
from schemas.conversation import Places, ThreadTitle
from schemas.ids import SourceId, ThreadKey, own_id_of, scoped, source_of
from schemas.trigger import Trigger
from store import names, titles

MAX_NAMES = 100  # in one text

_MENTION = re.compile(r"<(@!?|#)(\w{1,30})>")
_CODE_OR_TICKET = re.compile(r"`([^`\n]+)`|(?<![\w/])(t[a-z2-7]{12})(?![\w/])")


class Names:
    def __init__(self, session: Session, sources: list[SourceId], *, operator: bool) -> None:
        """Anyone but the operator sees one Ticket, and learns no other's name."""
        self._session, self._sources, self._operator = session, sources, operator
        self.asked: dict[ThreadKey, Places] = {}  # to be read from their services, unless that is done
        self.person = cache(lambda sender: names.of_sender(session, sender))
        self.label = cache(lambda ticket_id: names.of_ticket(session, ticket_id) if operator else None)
        self._title = cache(lambda key: titles.of_threads(session, [key]).get(key, ThreadTitle()))

    def channel(self, place: str) -> str | None:
        self.asked[place] = (own_id_of(place),)
        return self._title(place).channel

    def where(self, trigger: Trigger) -> str:
        """Its channel, or else its Source."""
        known = self.channel(trigger.place) or self._title(trigger.home).channel
        return known or trigger.source.removesuffix(":default")

    def thread(self, key: ThreadKey, places: Places = ()) -> ThreadTitle:
        """Until it has a name of its own, it goes by its channel's."""
        if not (places := places or names.places_of(self._session, key)):
            return self._title(key)
        self.asked[key], title = places, self._title(key)
        return title if title.words else ThreadTitle(channel=self.channel(scoped(source_of(key), places[-1])))

    def mentions(self, text: str, source: SourceId | None = None) -> str:
        """With `@alice` and `#general` for a chat's markup."""

        def named(found: re.Match[str]) -> str:
            keys = [scoped(it, found[2]) for it in ([source] if source else self._sources)]
            if found[1] == "#":
                known = (title.name or title.channel for title in map(self._title, keys))
                self.asked |= {key: (found[2],) for key in keys if source and key not in self.asked}
                return next(filter(None, known), f"#{found[2]}")
            return "@" + next(filter(None, map(self.person, keys)), found[2])

        return _MENTION.sub(named, text, count=MAX_NAMES) if self._operator else text

    def sentence(self, text: str, source: SourceId | None = None) -> Markup:
        """One of Threadwork's own, with each Ticket's label for its id."""
        text, parts, done = self.mentions(text, source), list[str](), 0
        for found in _CODE_OR_TICKET.finditer(text):
            parts += [
                text[done : found.start()],
                Markup("<code>{}</code>").format(found[1]) if found[1] else self.ticket(found[2]),
            ]
            done = found.end()
        return Markup().join([*parts, text[done:]])

    def ticket(self, ticket_id: str) -> Markup:
        if (label := self.label(ticket_id)) is None:
            return escape(ticket_id)
        return Markup('<a href="/tickets/{0}" title="{0}">“{1}”</a>').format(ticket_id, headline(label))

    @staticmethod
    def source(key: str) -> str:
        return source_of(f"{key}:").removesuffix(":default")
