"""What the tests that run the whole product share: its agents, and what people do and see."""

from store import threads, triggers
from tests.agents.scripted_acp import COMMAND
from tests.harness.waiting import eventually

AVATAR = "https://example.com/coder.png"
AGENTS = {
    "main": {"executor": "acp", "command": COMMAND, "label": "Coder", "avatarUrl": AVATAR},
    "ops": {"executor": "command", "command": ["sh"], "label": "Ops"},
}
BOUND = {"spawnSubagentSessions": True}


def bindings(s):
    return s.store.read_now(threads.bindings)


def binding_of(s, thread):
    return next((it for it in bindings(s) if it.thread_id == thread.id), None)


async def unbound(s, thread):
    await eventually(lambda: not binding_of(s, thread), f"{thread.name} to be unbound")


async def reasons(s, message, suffix=""):
    """Why a message did or did not start work, once that is recorded."""
    trigger_id = f"discord:default:{message.id}{suffix}"
    found = await eventually(lambda: s.store.read_now(triggers.dispositions_of, [trigger_id]), trigger_id)
    return [disposition.reason.key for disposition in found]


def voiced(discord, place=None):
    """What agents have said under their own names."""
    return [it.content for it in discord.posts(place) if it.webhook_id]


async def start_session(discord, s, *, bot=None):
    """A bound thread whose first answer is in."""
    thread = await discord.thread_of(discord.mention(discord.alice, discord.general, "turns", bot=bot))
    await discord.wait_for_post(thread, "turn 1")
    await eventually(lambda: binding_of(s, thread))
    return thread


async def answer_to(discord, message, expect, place=None):
    """The first post after a message that holds these words."""

    def later():
        return [it for it in discord.posts(place or message.channel, expect) if int(it.id) > int(message.id)]

    try:
        return (await discord.until(later))[0]
    except TimeoutError:
        said = [(it.channel.name, it.content) for it in discord.posts()]
        raise AssertionError(f"No {expect!r} after {message.content!r}; the posts are {said}") from None


async def shown(interaction, expect):
    """All that its sender alone was shown, once it holds these words."""
    try:
        await eventually(lambda: expect in "".join(interaction.answers))
    except AssertionError:
        raise AssertionError(f"No {expect!r} in {interaction.answers}") from None
    assert all(it.ephemeral for it in interaction.followups or [interaction.original])
    return "\n".join(interaction.answers)


async def by_slash(discord, place, command, expect, **options):
    return await shown(await discord.slash(discord.alice, place, command, **options), expect)


async def by_typing(discord, place, command, expect, **options):
    typed = discord.post(discord.alice, place, " ".join([f"/{command}", *options.values()]))
    return (await answer_to(discord, typed, expect)).content
