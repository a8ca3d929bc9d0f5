"""A feed says which conversations have changed; each is then read whole, and what is new in it submitted."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable
from datetime import datetime, timedelta

from sqlmodel import Session

from gateway.connector import Account
from gateway.github import cursor as cursors
from gateway.github.api import Api, Missing
from gateway.github.auth import BadCredentials
from gateway.github.conversation import Conversation
from gateway.github.cursor import OVERLAP, Cursor
from gateway.github.records import Records
from gateway.github.refs import Ref
from gateway.github.translate import Translator
from gateway.github.wire import Issue, Notification
from gateway.kit.retry import asked_pause
from schemas.ports import ChannelRefused, ChannelUnavailable, Inbox, InboxUnavailable
from schemas.settings.github import GitHubSettings
from store import positions
from store.db import StoreUnavailable

log = logging.getLogger(__name__)

# More can happen within the second of an update without moving it, so it is read until it is this old.
SETTLED_AFTER = timedelta(seconds=3)
MAX_HINTS = 100
SMALLEST_PAGE = 50
FAILURES = (ChannelRefused, ChannelUnavailable, InboxUnavailable, StoreUnavailable)

_SUBJECT = re.compile(r"/repos/([^/]+/[^/]+)/(?:issues|pulls)/([0-9]+)$")

Change = tuple[Ref | None, datetime, Issue | None]  # no Ref: it only shows how far the list has got
Changes = dict[Ref, tuple[datetime, Issue | None]]


class PartlyRead(Exception):
    """Some conversation could not be read. That is no reason to read the others less often."""


class Feed:
    _GONE: type[ChannelRefused] = Missing  # what shows that a conversation will never be read

    def __init__(
        self,
        name: str,
        account: Account[GitHubSettings],
        api: Api,
        translator: Translator,
        changed: Callable[[Ref], None],
    ) -> None:
        self.name = name
        self._account, self._api, self._translator, self._changed = account, api, translator, changed
        self._label, self._records = account.settings.label_of(name), Records(account)
        self._settled: dict[Ref, datetime] = {}
        self._hints: set[Ref] = set()
        self._saved: Cursor | None = None
        self._notes: dict[str, str] = {}  # to be saved with the cursor
        self._via = "catch-up"

    def hint(self, ref: Ref) -> None:
        if len(self._hints) < MAX_HINTS:  # the poll finds the rest
            self._hints.add(ref)

    def _changes(self) -> AsyncIterator[Change]:
        """The latest first."""
        raise NotImplementedError

    async def poll(self, inbox: Inbox) -> None:
        self._saved = self._saved or await self._account.store.read(
            cursors.load, self._account.source, self.name
        )
        if self._saved is None:
            await self._begin()
            return
        cursor, hints = self._saved.draft(), self._hints
        (changes, latest), self._hints = await self._since(cursor.floor), set()
        self._settled = {ref: at for ref, at in self._settled.items() if ref in changes}
        due = {ref for ref, (at, _) in changes.items() if self._settled.get(ref) != at}
        held = set(filter(None, map(Ref.parse, cursor.held)))
        failure = None
        for ref in [*(held | hints) - due, *(ref for ref in reversed(changes) if ref in due)]:
            (at, issue), began = changes.get(ref, (None, None)), self._api.now
            try:
                await self._read(inbox, cursor, ref, issue, "webhook" if ref in hints else self._via)
            except BadCredentials:
                raise
            except FAILURES as error:  # the next conversation may hold a stop
                cursor.held[str(ref)], failure = cursor.floor_of(str(ref)), error
            else:
                if at and began - at >= SETTLED_AFTER:
                    self._settled[ref] = at
        cursor.advance(latest)
        await self._save(cursor)
        if failure and asked_pause(failure):
            raise failure
        if failure:
            raise PartlyRead(str(failure))
        self._via = "poll"

    async def _since(self, floor: datetime) -> tuple[Changes, datetime]:
        """One that changes between two pages moves to the first, and would be passed over."""
        changes, latest = await self._listed(floor)
        if len(changes) >= SMALLEST_PAGE:
            moved, _ = await self._listed(latest)
            changes = moved | {ref: change for ref, change in changes.items() if ref not in moved}
        return changes, latest

    async def _listed(self, floor: datetime) -> tuple[Changes, datetime]:
        """What has changed since then, and the time of the list's latest item."""
        changes: Changes = {}
        latest = floor
        async for ref, at, issue in self._changes():
            if at < floor:
                break
            latest = max(latest, at)
            if ref:
                changes.setdefault(ref, (at, issue))
        return changes, latest

    async def _begin(self) -> None:
        """A first start begins at now, so what the overlap holds of the past counts as read."""
        login = await self._api.login()
        changes, _ = await self._listed(self._api.now - OVERLAP)
        cursor = Cursor(position=self._api.now)
        for ref, (_, issue) in changes.items():
            try:
                conversation = await Conversation.read(
                    self._api, ref, issue or await self._api.get(Issue, ref.issue), self._label
                )
            except self._GONE:
                continue
            del conversation.comments[conversation.issue.comments :]  # written since, if in the same second
            for happening in conversation.happenings(login):
                if happening.at <= cursor.position:
                    cursor.note(str(ref), happening.marks)
        cursor.advance(cursor.position)
        await self._save(cursor)
        self._via = "poll"

    async def _read(self, inbox: Inbox, cursor: Cursor, ref: Ref, issue: Issue | None, via: str) -> None:
        floor, known = cursor.floor_of(str(ref)), cursor.read.get(str(ref), {})
        self._changed(ref)
        try:
            issue = issue or await self._api.get(Issue, ref.issue)
            unread = issue.created_at >= floor and not known
            if unread and await self._translator.awaits_pin(ref, issue):
                cursor.held[str(ref)] = floor
                return
            conversation = await Conversation.read(self._api, ref, issue, self._label)
        except BadCredentials:
            raise
        except self._GONE as error:
            log.info("github.gone %s: %s", ref, error)
            cursor.held.pop(str(ref), None)
            return
        login = await self._api.login()
        fresh = [
            it for it in conversation.happenings(login) if it.updated >= floor and not it.is_among(known)
        ]
        found = await self._translator.triggers(conversation, fresh, known, floor, via)
        await self._records.of_pull(ref, issue, is_asked_on=any(trigger.addressed for trigger in found))
        if found := [trigger for trigger in found if trigger.id not in known]:
            await inbox.submit(found)
        cursor.held.pop(str(ref), None)
        if fresh or found:
            deletions = {trigger.id: trigger.at for trigger in found if trigger.kind == "deletion"}
            for marks in (*(it.marks for it in fresh), deletions):
                cursor.note(str(ref), marks)
            self._notes |= self._translator.notes(conversation, found, login)
            if found:
                await self._save(cursor)

    async def _save(self, cursor: Cursor) -> None:
        def write(session: Session) -> None:
            cursors.save(session, self._account.source, self.name, cursor)
            for key, note in self._notes.items():
                positions.set_note(session, self._account.source, key, note)

        if cursor != self._saved:
            await asyncio.shield(self._account.store.write(write))  # so that a shutdown causes no replay
            self._saved, self._notes = cursor.draft(), {}


class RepositoryFeed(Feed):
    async def _changes(self) -> AsyncIterator[Change]:
        # No `since`: the URL stays the same, so an idle repository answers 304, which costs no quota.
        path = f"/repos/{self.name}/issues"
        async for issue in self._api.each(Issue, path, state="all", sort="updated", direction="desc"):
            yield Ref(self.name, issue.number), issue.updated_at, issue


class NotificationFeed(Feed):
    """A notification names no event or sender, so it only says where to look."""

    _GONE = ChannelRefused  # anyone's repository can turn up here, a blocked one too

    async def _changes(self) -> AsyncIterator[Change]:
        async for item in self._api.each(Notification, "/notifications", all="true"):
            match = _SUBJECT.search(item.subject.url)
            ref = match and Ref.parse(f"{match[1]}#{match[2]}")
            yield ref if ref and not self._account.settings.lists(ref.repo) else None, item.updated_at, None
