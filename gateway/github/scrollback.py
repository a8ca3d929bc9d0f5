"""What was said in an issue or a pull request, for an agent's context."""

from collections.abc import AsyncIterator
from datetime import datetime

from gateway.connector import Account
from gateway.github.actors import Actors, actor_of
from gateway.github.api import Api, Missing
from gateway.github.conversation import Conversation, place_of
from gateway.github.refs import Link, Ref, repo_of
from gateway.github.text import unmarked
from gateway.github.wire import Issue, Repository, User
from schemas.conversation import Linked, Message, Places, Scrollback, ThreadTitle
from schemas.ids import scoped
from schemas.mandate import Actor
from schemas.settings.github import GitHubSettings


class GitHubScrollback(Scrollback):
    def __init__(self, account: Account[GitHubSettings], api: Api) -> None:
        self._source, self._site = account.source, account.settings.site
        self._api, self._actors = api, Actors(account, api)

    async def earlier(self, places: Places, until: datetime) -> AsyncIterator[Message]:
        """GitHub lists comments only from the oldest on, so all are read. An unchanged page costs no quota."""
        if ref := Ref.parse(places[0]):
            conversation = await Conversation.read(self._api, ref, await self._api.get(Issue, ref.issue))
            for message in reversed(await self.messages(conversation)):
                yield message

    async def opener(self, places: Places) -> Message | None:
        if (ref := Ref.parse(places[0])) is None:
            return None
        return (await self.messages(Conversation(ref, await self._api.get(Issue, ref.issue))))[0]

    async def linked(self, url: str) -> Linked | None:
        if (link := Link.parse(self._site, url)) is None:
            return None
        try:
            issue = await self._api.get(Issue, link.ref.issue)
            # It may have been moved to a private repository, and that is the one whose readers count.
            if (home := Link.parse(self._site, issue.html_url)) is None:
                return None
            ref = home.ref
            conversation = (
                await Conversation.read(self._api, ref, issue) if link.anchor else Conversation(ref, issue)
            )
        except Missing:
            return None
        wanted = scoped(self._source, conversation.id_of(link.anchor))
        for message in await self.messages(conversation):
            if message.id == wanted:
                return Linked(thread=ref.thread(self._source), places=ref.places, message=message)
        return None

    async def title(self, places: Places) -> ThreadTitle:
        if ref := Ref.parse(places[0]):
            issue = await self._api.get(Issue, ref.issue)
            return ThreadTitle(name=issue.title, channel=ref.repo, link=issue.html_url)
        repo = repo_of(places[0])
        return ThreadTitle(channel=repo, link=f"{self._site}/{repo}")

    async def with_roles(self, sender: Actor, places: Places) -> Actor:
        if sender.kind != "person":
            return sender
        return await self._actors.of(User(login=sender.id), repo_of(places[0]))

    async def messages(self, conversation: Conversation) -> list[Message]:
        """Oldest first, from the title and description on. A review is one, as it is one Trigger."""
        login, messages = await self._api.login(), []
        public = not (await self._api.get(Repository, f"/repos/{conversation.ref.repo}")).private
        opening = conversation.opening(login)
        for it in (opening, *(it for it in conversation.happenings(login) if it.message_id)):
            assert it.user, "only an event has no author"
            text, message_id = unmarked(it.text), it.message_id or str(conversation.issue.id)
            if it.opens:
                text = conversation.opener.text
            elif it.inline:
                text, message_id = f"{place_of(it.inline)}:\n{text}", str(it.inline.id)
            messages.append(
                Message(
                    id=scoped(self._source, it.id),
                    message_id=message_id,
                    sender=actor_of(it.user),
                    at=it.at,
                    text=text,
                    link=it.link,
                    own=it.user.login == login,
                    public=public,
                    attachments=it.images,
                )
            )
        return messages
