"""What was asked in private is not named anywhere else."""

import pytest

from schemas.address import Address
from schemas.base import utcnow
from schemas.mandate import Actor
from schemas.trigger import Trigger
from tests.agents.scripted_acp import call
from tests.core.probes import in_phase, said
from tests.discord.team import answer_to
from tests.harness.waiting import eventually
from workflows.rules.sight import Viewpoint, sees_trigger


def written(source, *places, correlated=True, direct=False):
    threads = tuple(f"{source}:{place}" for place in (places if correlated else places[:1]))
    return Trigger(
        id=f"{source}:1",
        threads=threads,
        places=places,
        actor=Actor(id="1", name="Ada"),
        at=utcnow(),
        via="test",
        reply_to=Address(thread=threads[0], channel=places[0]),
        direct=direct,
    )


@pytest.mark.parametrize(
    ("request_", "asker", "seen"),
    [
        (written("slack:a", "t", "c"), written("slack:a", "c"), True),
        (written("plugin:a", "t", "c", correlated=False), written("plugin:a", "c"), False),
        (written("plugin:a", "t", "c", correlated=False), written("plugin:a", "t", "c"), True),
        (written("slack:a", "staff"), written("slack:a", "c"), False),
        (written("feishu:a", "dm", direct=True), written("feishu:a", "c"), False),
        (written("github:a", "r#1", "r", correlated=False), written("github:a", "r#2", "r"), True),
        (written("github:a", "r#1", "r", correlated=False), written("github:a", "s#1", "s"), False),
        (written("feishu:a", "dm", direct=True), written("http:default", "x", "api"), True),
    ],
)
def test_who_sees_a_request(request_, asker, seen):
    assert sees_trigger(Viewpoint.of(asker), request_) == seen


@pytest.mark.full
async def test_no_list_suggestion_or_response_in_the_channel_has_a_private_label(discord, deploy):
    alice, bob, general = discord.alice, discord.bob, discord.general
    s = await deploy({"channels": {"discord": {"allowFrom": [alice.id, bob.id]}}})
    private = discord.start_thread(alice, general, private=True)
    child = call("sessions_spawn", task="wait never", label="salaries too")
    discord.mention(alice, private, f"say salaries; {child}; wait never")
    hidden, _ = await eventually(lambda: len(s.tickets()) == 2 and s.tickets())
    discord.mention(alice, discord.start_thread(alice, general), "say weather; wait never")
    await eventually(lambda: len(s.tickets()) == 3)

    async def told(user, text, expect, place=general):
        return (await answer_to(discord, discord.mention(user, place, text), expect)).content

    async def suggested(user, place):
        return str(await discord.autocomplete(user, place, "stop", target=""))

    for listed in (await told(bob, "/agents", "weather"), await told(bob, "/stop", "weather")):
        assert hidden.id not in listed
    assert hidden.id in await told(alice, "/agents", "weather")  # her own, so that she can stop it
    assert "weather" in (offers := await suggested(bob, general)) and hidden.id not in offers
    assert "salaries" not in await suggested(alice, general)
    assert "salaries too" in await suggested(alice, private)
    assert "salaries too" in await told(alice, "/agents", "weather", private)
    assert hidden.id not in await told(bob, "/attach 1", "1")
    assert hidden.id not in await told(bob, "/why 1", "")

    await told(bob, f"/stop {hidden.id}", "Stopped")
    await in_phase(s, hidden.id, "stopped")
    await told(bob, f"/retry {hidden.id}", "was stopped")
    await told(bob, f"/why {hidden.id}", "stopped")
    assert "salaries" not in "".join(said(discord, general))
