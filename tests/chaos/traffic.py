"""The people of a run. They write what the plan says, and send /retry when a notice tells them to."""

import asyncio

from tests.chaos.checker import fates
from tests.chaos.evidence import Sent, Transcript
from tests.chaos.plan import Message

WAIT_SECONDS = 0.3
RETRY = Message("", "retry")


class Talk:
    """One Conversation, as it takes place."""

    def __init__(self, conversation, service, agents):
        self.conversation, self.service, self._agents = conversation, service, agents
        self.transcript = Transcript(conversation.name, unsent=len(conversation.messages))
        self.written = []  # the service's own objects
        self._retries, self._stop_seen = 0, False

    async def run(self):
        """Until the last message is written."""
        for message in self.conversation.messages:
            await asyncio.sleep(message.pause)
            while not (self._is_time_for(message) and self._write(message)):  # noqa: ASYNC110
                await asyncio.sleep(WAIT_SECONDS)
            self.transcript.unsent -= 1

    def _is_time_for(self, message):
        if message.waits_for == "work":
            return self._agents.working_on(self.transcript.asks[-1].message.token)
        return message.waits_for != "answers" or self.is_answered

    def _write(self, message):
        service = self.service
        user = service.alice if message.listed else service.bob
        if written := service.say(user, message, self.written):
            self.written.append(written)
            self.transcript.sent.append(Sent(message, service.position(written), str(written.id), user.id))
        return written

    @property
    def is_answered(self):
        thread = self.transcript
        return bool(thread.stop_response) if thread.stop else "lost" not in fates(thread).values()

    def look(self):
        """Read the Thread, and react to what is new in it."""
        if not self.written:
            return
        thread = self.transcript
        thread.posts = self.service.said(self.written)
        if thread.stop_response and not self._stop_seen:
            self._stop_seen = True
            thread.alive_at_stop = set(self._agents.tickets())
            self.let_go()  # an agent that has survived would now answer
        if not thread.stop and self._retries < sum(post.asks_for_retry for post in thread.posts):
            self._retries += bool(self._write(RETRY))

    def let_go(self):
        for message in self.conversation.messages:
            if message.work == "hold":
                self._agents.let_go(message.token)

    @property
    def is_over(self):
        thread = self.transcript
        retried = thread.stop or self._retries == sum(post.asks_for_retry for post in thread.posts)
        return not thread.unsent and self.is_answered and retried
