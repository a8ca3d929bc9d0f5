"""A scripted assessor, and senders other than the API's operator."""

import json
import threading

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.mandate import Actor
from store import policies, story
from tests.harness.waiting import PATIENCE_SECONDS, eventually
from tests.loopback.model import Call

SHELL = {"executor": "command", "command": ["sh"]}
AGENTS = {"main": SHELL, "ops": SHELL | {"allowFrom": ["operator"]}}
RULES = [{"id": "red", "when": "CI is red", "scope": "Fix the build"}]


def assessor_on(model, provider="openai-chat"):
    return {"model": f"{provider}:{model.NAME}", "baseUrl": model.base_url, "apiKey": model.API_KEY}


def verdict(decision, **fields):
    return Call("decide", {"decision": decision, "reason": "It seems so.", **fields})


class Script:
    """Answers by the request's text: from `answers`, else with an accept. Texts in `held` wait for `release`."""

    def __init__(self):
        self.answers, self.held, self.seen = {}, set(), []
        self._released = threading.Event()

    def __call__(self, request):
        [document] = map(json.loads, request.texts("user"))
        text = document["request"]["text"]
        held, answer = text in self.held, self.answers.get(text, verdict("accept"))
        self.seen.append(document)
        if held:
            self._released.wait(2 * PATIENCE_SECONDS)
        return answer

    def release(self):
        self._released.set()

    def about(self, text):
        return [document for document in self.seen if document["request"]["text"] == text]

    async def asked(self, text, times=1):
        await eventually(lambda: len(self.about(text)) >= times, f"the model to be asked about {text!r}")
        return self.about(text)[-1]


def message(text, *, by="alice", thread=None, roles=(), **fields):
    actor = Actor(id=by, name=by, roles=roles)
    return trigger_for(Message(text=text, thread=thread)).model_copy(update={"actor": actor, **fields})


async def send(s, text, **fields):
    trigger = message(text, **fields)
    await s.inbox.submit([trigger])
    return trigger


async def answer_to(s, text, **fields):
    return await s.reply((await send(s, text, **fields)).message_id)


def story_of(s, trigger):
    return s.store.read_now(story.explain, trigger.id)


async def reasons(s, trigger):
    """The keys of its Dispositions' reasons, once it has any."""
    found = await eventually(lambda: (it := story_of(s, trigger)) and it.dispositions, "a Disposition")
    return [item.reason.key for item in found]


async def in_phase(s, ticket_id, phase):
    return await eventually(
        lambda: (ticket := s.ticket(ticket_id)) and ticket.phase == phase and ticket, f"a Ticket {phase}"
    )


async def working(s, text, **fields):
    trigger = await send(s, text, **fields)
    [ticket] = await eventually(lambda: (it := story_of(s, trigger)) and it.tickets, "a Ticket")
    return await in_phase(s, ticket.id, "working")


async def edit_config(s, changes):
    """Rewrite the file under running roles, and wait until they have put its Policy in force."""
    s.configure(changes)
    version = s.deployment.settings.current_policy.version
    await eventually(lambda: s.store.read_now(policies.current_version) == version, "the new Policy")
    return version
