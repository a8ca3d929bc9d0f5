"""Turns what is new in a conversation, and within the listening scope, into Triggers."""

from collections.abc import Container
from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlmodel import Session

from gateway.connector import Account
from gateway.github.actors import CI, Actors
from gateway.github.api import Api, Missing
from gateway.github.conversation import Conversation, Happening
from gateway.github.refs import REPLY_IN, Ref
from gateway.github.text import marker_of
from gateway.github.wire import Author, Comment, Issue, Repository, Review, User
from gateway.kit import posts
from schemas.ids import own_id_of, scoped
from schemas.settings.github import GitHubSettings
from schemas.trigger import Trigger
from store import positions, threads, tickets, triggers

PIN_GRACE = timedelta(minutes=2)  # for the Ticket's snapshot to show the turn or the pin
MAX_DELETABLE = 100  # of a Thread's latest Triggers
MAX_NODES = 100

_EDITS = """query($ids: [ID!]!) {
  nodes(ids: $ids) { ... on Comment { lastEditedAt editor { login type: __typename } } }
}"""


class _Edit(BaseModel):
    at: datetime = Field(alias="lastEditedAt")
    editor: Author

    @property
    def user(self) -> User:
        """As REST names them."""
        editor = self.editor
        return User(login=f"{editor.login}[bot]", type="Bot") if editor.type == "Bot" else editor


class Translator:
    def __init__(self, account: Account[GitHubSettings], api: Api) -> None:
        self._source, self._settings, self._store = account.source, account.settings, account.store
        self._api, self._actors = api, Actors(account, api)

    async def awaits_pin(self, ref: Ref, issue: Issue) -> bool:
        """A Ticket opened it, and is not subscribed yet. Read now, its first events would reach nobody."""
        ticket_id = marker_of(issue.body)
        if not (ticket_id and issue.pull_request and issue.user.login == await self._api.login()):
            return False
        thread = ref.thread(self._source)
        if await self._store.read(threads.subscribed, [thread]):
            return False
        ticket = await self._store.read(tickets.get, ticket_id)
        if ticket is None or ticket.state != "open":
            return False
        pending = ticket.phase == "working" or thread in ticket.subscriptions
        return pending or self._api.now - issue.created_at < PIN_GRACE

    async def triggers(
        self,
        conversation: Conversation,
        fresh: list[Happening],
        known: Container[str],
        floor: datetime,
        via: str,
    ) -> list[Trigger]:
        """A happening that began before `floor`, or whose id is `known`, is an edit."""
        ref, login, found = conversation.ref, await self._api.login(), []
        heard = self._settings.hears_all(ref.repo) or await self._store.read(self._is_joined, ref)
        for happening in fresh:
            if (happening.user and happening.user.login == login) or not (heard or happening.addressed):
                continue
            edited = happening.id in known or happening.at < floor
            if edited and happening.opens and not await self._store.read(self._is_reworded, ref, happening):
                continue
            if trigger := await self._trigger(conversation, happening, floor if edited else None, via):
                found.append(trigger)
                heard = True
        if found and not (await self._api.get(Repository, f"/repos/{ref.repo}")).private:
            found = [trigger.model_copy(update={"public": True}) for trigger in found]
        return found + (await self._deletions(conversation, via) if heard else [])

    def notes(self, conversation: Conversation, found: list[Trigger], login: str) -> dict[str, str]:
        """What to remember once these are submitted. From its first mention on, all of a conversation is read."""
        ref = conversation.ref
        joined = {f"joined:{ref}": ""} if any(trigger.addressed for trigger in found) else {}
        return joined | {f"opener:{ref}": conversation.opening(login).version} if found else {}

    def _is_reworded(self, session: Session, ref: Ref, opening: Happening) -> bool:
        """Its time moves with every comment, so only its words can show an edit."""
        version = positions.note(session, self._source, f"opener:{ref}")
        return opening.addressed if version is None else version != opening.version

    def _is_joined(self, session: Session, ref: Ref) -> bool:
        joined = positions.note(session, self._source, f"joined:{ref}") is not None
        return joined or bool(threads.subscribed(session, [ref.thread(self._source)]))

    def _is_under_way(self, session: Session, ref: Ref) -> bool:
        return ref.thread(self._source) in threads.of_open_tickets(session, self._source)

    async def _trigger(
        self, conversation: Conversation, it: Happening, edited_since: datetime | None, via: str
    ) -> Trigger | None:
        ref, source, user = conversation.ref, self._source, it.user
        edits = await self._edits(it.editable)
        # Whoever may write to a repository may edit anyone's words, and must not borrow their authority.
        other = next((edit.user for edit in edits if user and edit.user.login != user.login), None)
        last = max((edit.at for edit in edits), default=None)
        if edited_since and (other or last is None or last < edited_since):
            return None
        user = other or user
        address = ref.address(source, it.react_at, **{REPLY_IN: str(it.inline.top_id)} if it.inline else {})
        post = await self._store.read(posts.by_id, address, str(it.answers)) if it.answers else None
        is_fresh = it.addressed and not await self._store.read(self._is_under_way, ref)
        # "Fix this" often means the screenshot in the description.
        images = (*(conversation.opening(await self._api.login()).images if is_fresh else ()), *it.images)
        trigger = Trigger(
            id=scoped(source, it.id),
            kind="event" if user is None or it.routine else "message",
            threads=(ref.thread(source),),
            places=ref.places,
            actor=await self._actors.of(user, ref.repo) if user else CI,
            text=it.text,
            at=it.at,
            via=via,
            reply_to=address,
            message_id=it.message_id,
            link=it.link,
            addressed=it.addressed,
            aimed_elsewhere=it.aimed_elsewhere,
            replies_to_ticket=post and post.ticket_id,
            context=(conversation.opener, *it.context) if user else (),
            attachments=tuple({image.name: image for image in images}.values()),
            # People take the label off finished work too, which needs no "nothing is running".
            muted=it.unlabels and is_fresh,
            closes=it.closes,
            routine=it.routine,
        )
        if edited_since is None or last is None:
            return trigger
        edit_id = f"{scoped(source, it.version)}:{last.timestamp():.0f}"
        return trigger.model_copy(update={"id": edit_id, "kind": "edit", "refers_to": trigger.id, "at": last})

    async def _edits(self, node_ids: tuple[str, ...]) -> list[_Edit]:
        """REST says neither who edited a text, nor whether an update was an edit."""
        edits = []
        for start in range(0, len(node_ids), MAX_NODES):
            data = await self._api.graphql(_EDITS, ids=node_ids[start : start + MAX_NODES])
            edits += [
                _Edit.model_validate(node) for node in data["nodes"] if node and node.get("lastEditedAt")
            ]
        return edits

    async def _deletions(self, conversation: Conversation, via: str) -> list[Trigger]:
        ref, found = conversation.ref, []
        present = {str(it.id) for it in (*conversation.comments, *conversation.reviews)}
        for earlier in await self._store.read(triggers.latest_in, ref.thread(self._source), MAX_DELETABLE):
            written_here = earlier.source == self._source and earlier.kind == "message"  # a firing was not
            if not (written_here and earlier.message_id) or earlier.message_id in present:
                continue
            try:  # a list that lags proves nothing
                if own_id_of(earlier.id).startswith("review-"):
                    await self._api.get(Review, f"{ref.pull}/reviews/{earlier.message_id}")
                else:
                    await self._api.get(Comment, f"/repos/{ref.repo}/issues/comments/{earlier.message_id}")
            except Missing:
                shared = {name: getattr(earlier, name) for name in ("threads", "places", "actor", "reply_to")}
                own = {"id": f"{earlier.id}:deleted", "kind": "deletion", "refers_to": earlier.id}
                found.append(Trigger.model_validate(shared | own | {"at": self._api.now, "via": via}))
        return found
