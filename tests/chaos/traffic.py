"""The people of a run. They write what the plan says, and do what a post asks of them, such as to send /retry."""

import asyncio
import time
from copy import copy
from dataclasses import replace

import psutil

from tests.chaos.checker import fates
from tests.chaos.evidence import Post, Sent, Transcript
from tests.chaos.scripts import Message

WAIT_SECONDS = 0.3
QUERY_SECONDS = 1
REFUSED_AFTER_SECONDS = 4  # by when Discord and Slack have said that nobody acknowledged it
UNANSWERED_AFTER_SECONDS = 15
MAX_ATTEMPTS = 20
RETRY = Message("", "retry")


async def _until(condition):
    while not (found := condition()):  # noqa: ASYNC110
        await asyncio.sleep(WAIT_SECONDS)
    return found


class Talk:
    """One Conversation, as it takes place."""

    def __init__(self, conversation, service, agents):
        self.conversation, self.service, self._agents = conversation, service, agents
        self.transcript = Transcript(conversation.name, unsent=len(conversation.messages))
        self.written = []  # the service's own objects
        self.as_pushed = []  # the same before any change, as a repeated event shows them
        self._by_token, self._attempts, self._private = {}, [], {}
        self._retries, self._stop_seen, self._holder = 0, False, None

    async def run(self):
        """Until the last message is written."""
        for message in self.conversation.messages:
            await asyncio.sleep(message.pause)
            await _until(lambda message=message: self._is_time_for(message))
            if message.changes:
                await self._change(message)
            elif message.kind == "allow":
                await self._allow(message)
            elif message.via in ("slash", "button"):
                await self._use(message, "Stop", lambda message=message: self._is_obeyed(message))
            else:
                await _until(lambda message=message: self._write(message))
            self.transcript.unsent -= 1

    def _is_time_for(self, message):
        thread = self.transcript
        if message.direct and self.written and not self.service.is_known(self.written[0]):
            return False
        if message.waits_for == "work":
            held = next(ask for ask in thread.asks if ask.message.work == "hold")
            self._holder = self._agents.working_on(held.message.token)
            return self._holder
        if message.waits_for == "question":
            return self._question_after(None)
        return message.waits_for != "answers" or self.is_answered

    def _sender(self, message):
        return self.service.sender(self.conversation, message)

    def _note(self, message, position, own_id):
        self.transcript.sent.append(Sent(message, position, own_id, self._sender(message).id))

    def _write(self, message, text=None):
        service = self.service
        if written := service.say(self._sender(message), message, text or message.text, self.written):
            self.written.append(written)
            self.as_pushed.append(copy(written))
            self._by_token[message.token] = written
            self._note(message, service.position(written), service.id_of(written))
        return written

    async def _change(self, message):
        """Behind a turn, it is followed until the Ticket has it. Only then is it certain what must be answered."""
        service, thread, old = self.service, self.transcript, message.changes
        written, behind_a_turn = self._by_token[old], message.waits_for == "queue"
        await _until(lambda: written not in (service.held or ()))
        was_waiting = behind_a_turn and await self._follow(lambda words: old in words)
        if message.kind == "edit":
            service.reword(written, message)
        else:
            service.delete(written)
        self._note(message, service.next_position(), service.id_of(written))
        if was_waiting:
            thread.unheard.add(old)
            carriers = None if service.hears_changes_later else service.open_connections
            if await self._follow(lambda words: message.token in words or old not in words, carriers):
                thread.in_time.add(old)
            thread.unheard.remove(old)
        if behind_a_turn:
            self.let_go()

    async def _follow(self, condition, carriers=None):
        """Whether what waits for the next turn met it before that turn was cut off, or those connections were."""
        while True:
            words = await self._agents.waiting_for(self._holder)
            if not _is_alive(self._holder):
                return False
            if words is not None and condition(words):
                return True
            if carriers is not None and (not carriers or carriers != self.service.open_connections):
                return False
            await asyncio.sleep(QUERY_SECONDS)

    def _question_after(self, question):
        """The latest, if it is a later one. A question that is answered may be edited, and stays the same one."""
        later = (
            it for it in reversed(self.transcript.posts) if not question or it.position > question.position
        )
        return next((post for post in later if post.choice), None)

    async def _allow(self, message):
        """A turn that is cut off after its leave was spent asks again."""
        question = self._question_after(None)

        def is_taken():
            return self.is_answered or self._question_after(question)

        while True:
            if message.via == "button":
                await self._use(message, question.choice, is_taken)
            else:
                self._write(message, question.choice)
            if not message.listed:
                return
            await _until(is_taken)
            if self.is_answered:
                return
            message, question = replace(message, token=""), self._question_after(question)

    def _is_obeyed(self, command):
        if command.kind == "stop":
            return self.transcript.stop_response
        return any(post.is_unfocus_response for post in self.transcript.posts)

    async def _use(self, message, label, is_done):
        """Unlike a message, this can fail before its sender's eyes. A listed one tries again."""
        made = 0
        while made < MAX_ATTEMPTS and not (made and is_done()):
            position = self.service.next_position()
            if not (attempt := await self.service.use(self._sender(message), message, label, self.written)):
                await asyncio.sleep(WAIT_SECONDS)
                continue
            self._attempts.append(attempt)
            if made:
                self.transcript.tried_again += 1
            else:
                self._note(message, position, attempt.id)
            if not message.listed:
                return
            made, began = made + 1, time.monotonic()
            await _until(lambda attempt=attempt, began=began: is_done() or _has_failed(attempt, began))

    @property
    def is_answered(self):
        thread = self.transcript
        return bool(thread.stop_response) if thread.stop else "lost" not in fates(thread).values()

    def look(self):
        """Read the Thread, and react to what is new in it."""
        if not self.written:
            return
        thread = self.transcript
        for attempt in self._attempts:
            # It fills a message that is older, so it is placed when it is seen.
            for text in attempt.answers():
                if (attempt, text) not in self._private:
                    self._private[attempt, text] = Post(text, self.service.next_position(), attempt.id)
        posts = [*self.service.said(self.written), *self._private.values()]
        thread.posts = sorted(posts, key=lambda post: post.position)
        if thread.stop_response and not self._stop_seen:
            self._stop_seen = True
            thread.alive_at_stop = set(self._agents.tickets())
            self.let_go()  # an agent that has survived would now answer
        if not thread.stop and self._retries < sum(post.asks_for_retry for post in thread.posts):
            self._retries += bool(self._write(replace(RETRY, direct=self.conversation.is_direct)))

    def let_go(self):
        for message in self.conversation.messages:
            if message.work == "hold":
                self._agents.let_go(message.token)

    @property
    def is_over(self):
        thread = self.transcript
        retried = thread.stop or self._retries == sum(post.asks_for_retry for post in thread.posts)
        return not thread.unsent and self.is_answered and retried


def _has_failed(attempt, began):
    refused = not attempt.is_acknowledged() or any("nothing was done" in text for text in attempt.answers())
    return time.monotonic() - began > (REFUSED_AFTER_SECONDS if refused else UNANSWERED_AFTER_SECONDS)


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
