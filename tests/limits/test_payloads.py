"""The largest and oddest Triggers, against Temporal's limits on what a workflow sends."""

import logging
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from temporalio.testing import ActivityEnvironment

from activities.hooks import HookActivities
from gateway import bounds
from gateway.http.triggers import trigger_for
from gateway.http.wire import MAX_NAME_CHARS, Message
from schemas.address import Address
from schemas.base import utcnow
from schemas.binding import BindingPlace
from schemas.calls import CallSpawning
from schemas.hooks import SpawningEvent, SpawningResult, Subagent
from schemas.mandate import Actor
from schemas.masking import Masker
from schemas.trigger import (
    MAX_ATTACHMENTS,
    MAX_SLIM_BYTES,
    MAX_TEXT_CHARS,
    Attachment,
    Command,
    Quote,
    Trigger,
)
from store import triggers
from tests.agents.scripted_acp import COMMAND, call
from tests.harness.waiting import eventually
from tests.rules.world import World
from workflows.rules.gate import standing_of, usable_repos
from workflows.rules.ticket.core import MAX_CONTEXT_INPUTS, MAX_INPUTS

WIDE, ESCAPED, BROKEN = "\N{GRINNING FACE}", "\x01", "\ud800\0"
ROLES = tuple(f"role:{10**18 + number}" for number in range(2_500))
WORLD = World(
    {"agents": {"shell": {"allowFrom": [ROLES[-1]]}}, "channels": {"discord": {"allowFrom": ROLES[-9:-7]}}}
)


def bounded(trigger):
    return bounds.bounded(trigger, Masker(()), WORLD.policy)


def size(model):
    return len(model.model_dump_json(exclude_none=True).encode())


def largest(number, text="", **fields):
    """Every field that a Source fills is at its limit, or far past it."""
    name = f"{number:04}".ljust(100, WIDE)
    trigger = trigger_for(Message(id=name, text="-", thread=WIDE * 40))
    huge = {
        "text": text + BROKEN + (ESCAPED + WIDE) * 1_000,
        "actor": Actor(id="operator", name=BROKEN + ESCAPED * 10_000, roles=ROLES[:250]),
        "threads": (trigger.home, *(f"http:default:other-{n}" for n in range(100))),
        "link": WIDE * 10_000,
        "context": (Quote(relation="reply", author=BROKEN, text=BROKEN),) * 5,
    }
    return trigger.model_copy(update=huge | fields)


@settings(max_examples=15)
@given(
    st.sampled_from(["", "/stop ", "/handoff a ", "/spawn ", "/session ttl "]),
    st.sampled_from([WIDE, ESCAPED, BROKEN, '"', "x"]),
    st.sampled_from([1, 700, 1_000, 5_000]),
)
def test_no_trigger_reaches_a_workflow_over_its_size(command, character, count):
    whole = bounded(largest(1).model_copy(update={"text": command + character * count}))
    slim = Trigger.model_validate_json(whole.slim().model_dump_json())
    assert size(slim) <= MAX_SLIM_BYTES
    assert whole.text.startswith(slim.text.removesuffix("…"))
    assert "\\u0000" not in whole.model_dump_json()


@pytest.mark.parametrize("text", ["x", "/handoff a ", "/stop "])
def test_the_longest_names_that_the_api_takes_fit(text):
    name = WIDE * MAX_NAME_CHARS
    trigger = trigger_for(Message(id=name, thread=name, text=text + ESCAPED * 5_000))
    assert size(bounded(trigger.model_copy(update={"trace": "0" * 55})).slim()) <= MAX_SLIM_BYTES


def test_thousands_of_roles_are_cut_to_those_that_decide():
    trigger = WORLD.trigger("hello", actor=Actor(id="eve", name="Eve", roles=ROLES))
    cut = bounded(trigger)
    assert len(cut.actor.roles) == bounds.MAX_ROLES
    assert standing_of(cut, WORLD.policy) == standing_of(trigger, WORLD.policy)
    assert standing_of(cut, WORLD.policy).agents == ("main", "shell")


def test_a_request_over_a_limit_is_refused_and_context_is_cut_with_a_note():
    long, file = "x" * (MAX_TEXT_CHARS + 1), Attachment(name="a", ref={})
    assert bounded(WORLD.trigger(long[1:], attachments=(file,) * MAX_ATTACHMENTS)).skipped is None
    assert bounded(WORLD.trigger(long)).skipped.key == "message_too_long"
    assert (
        bounded(WORLD.trigger("", attachments=(file,) * (MAX_ATTACHMENTS + 1))).skipped.key
        == "too_many_files"
    )
    assert bounded(WORLD.trigger(f"/stop {long}")).skipped is None

    quotes = (
        Quote(relation="reply", author="a", text=long),
        *[Quote(relation="forward", author="a", text="")] * 999,
    )
    event = bounded(WORLD.trigger(long, by="ci", context=quotes))
    assert event.skipped is None
    assert event.text == event.context[0].text
    assert event.text.endswith("[The text was cut after 200,000 characters.]")
    assert event.context[-1].text == "[800 more were left out.]"


@pytest.mark.full
async def test_a_ticket_with_every_queue_full_of_the_largest_triggers_goes_on(stack, caplog):
    s = await stack({"agents": {"main": {"executor": "acp", "command": COMMAND}}})
    go, now = s.directory / "go", utcnow()

    def holds(**counts):
        ticket = s.ticket(ticket_id)
        return all(len(getattr(ticket, name)) == count for name, count in counts.items())

    await s.inbox.submit([largest(0, f"touch began; wait {go};")])
    ticket_id = (await eventually(s.tickets))[0].id
    await eventually(lambda: (s.ticket_dir(ticket_id) / "began").exists())

    people = [largest(number, "silent;", at=now) for number in range(1, MAX_INPUTS + 1)]
    context = [largest(200 + number, aimed_elsewhere=True) for number in range(MAX_CONTEXT_INPUTS)]
    unfit = [largest(300, id="http:default:" + "x" * 5_000), largest(301, places=("x" * 5_000,))]
    await s.inbox.submit([*unfit, *people, *context, largest(302, "x" * MAX_TEXT_CHARS)])
    assert "too many messages waiting" in (await s.reply(people[-1].message_id)).text
    assert "the limit is 200,000" in (await s.reply(largest(302).message_id)).text
    await eventually(lambda: holds(inputs=MAX_INPUTS - 1 + MAX_CONTEXT_INPUTS))
    refused = [it for it in caplog.records if it.levelno == logging.ERROR and "trigger.refused" in it.msg]
    assert len(refused) == len(unfit)

    # An interrupt keeps the people's for `/retry`, which makes room for as many again.
    assert (await s.ask("/interrupt", thread=WIDE * 40)).outcome == "ok"
    more = [largest(400 + number, "silent;", at=now - timedelta(seconds=1)) for number in range(50)]
    await s.inbox.submit(more)
    await eventually(lambda: holds(retryable=MAX_INPUTS + 50))
    go.touch()
    await s.post("/retry", thread=WIDE * 40)
    await eventually(lambda: s.ticket(ticket_id).phase == "ended")
    assert len(s.store.read_now(triggers.get, people[0].id).text) > 2_000
    assert (await s.ask("say still here", thread=WIDE * 40)).text.endswith("still here")


@pytest.mark.full
async def test_what_an_agent_says_or_asks_for_cannot_wedge_its_ticket(stack, tmp_path):
    script = tmp_path / "agent.py"
    with open(COMMAND[-1]) as file:  # noqa: ASYNC230
        source = file.read()
    # The scripted agent, with a session id of 3 MB on the wire and half a surrogate pair in its words.
    odd = """
def send(**message):
    line = json.dumps({"jsonrpc": "2.0", **message}).replace("HALF", "\\\\ud800\\\\u0000")
    print(re.sub(r'(?<="sessionId": ")', "#" * 3_000_000, line), flush=True)
json.loads = lambda text, loads=json.loads: loads(re.sub("#{99,}", "", text) if type(text) is str else text)
def write("""
    script.write_text(source.replace("\ndef write(", odd, 1))
    s = await stack({"agents": {"main": {"executor": "acp", "command": [*COMMAND[:-1], str(script)]}}})
    follow = call("follow", thread="http:default:" + WIDE * 280)
    reply = await s.ask(f"{follow}; say a HALF b", thread="t")
    assert reply.text.startswith("refused: No Thread has such a key")
    assert reply.text.endswith("a \N{REPLACEMENT CHARACTER} b")
    assert (await s.ask("say again", thread="t")).text.endswith("again")


async def test_a_hooks_result_is_bounded():
    home = "discord:default:" + "1" * 5_000
    place = BindingPlace(address=Address(thread=home, channel="c"), channel_id="c", thread_id="t")
    subagent = Subagent.model_construct(requester=Address(thread="discord:default:1", channel="c"))
    request = CallSpawning.model_construct(
        event=SpawningEvent.model_construct(subagent=subagent, thread="required")
    )
    for answer in (SpawningResult(status="error", error=BROKEN + WIDE * 10**6), SpawningResult(place=place)):
        plugin = SimpleNamespace(subagent_spawning=AsyncMock(return_value=answer))
        hooks = HookActivities(SimpleNamespace(hooks=lambda _, it=plugin: [it]), Masker(()), 20)
        result = await ActivityEnvironment().run(hooks.spawning, request)
        assert result.status == "error" and size(result) < 4_100


def test_a_secret_is_masked_in_a_slash_commands_arguments():
    secret = "s3cr3t-t0k3n"
    trigger = WORLD.trigger("work", command=Command(name="spawn", label=f"use {secret}", target=secret))
    assert secret not in bounds.bounded(trigger, Masker([secret]), WORLD.policy).model_dump_json()


def test_the_role_that_a_repository_needs_is_kept_and_its_name_is_masked():
    policy = World({"repos": {"web": {"url": "https://git.example/a/web", "allowFrom": [ROLES[-1]]}}}).policy
    asked = {
        "actor": Actor(id="ann", name="Ann", roles=ROLES),
        "command": Command(name="memory", repo="s3cret-key"),
    }
    cut = bounds.bounded(WORLD.trigger("", **asked), Masker(["s3cret-key"]), policy)
    assert (usable_repos(cut.actor, "main", policy), cut.command.repo) == (("web",), "[secret]")
