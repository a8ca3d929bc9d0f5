import pytest

from schemas.mandate import Actor
from tests.rules.world import World
from workflows.rules.gate import standing_of


def standing(discord=None, config=None, *args, **kwargs):
    world = World({"channels": {"discord": discord or {}}} | (config or {}))
    return standing_of(world.trigger("hello", *args, **kwargs), world.policy)


@pytest.mark.parametrize(
    ("by", "addressed", "admission", "strength"),
    [
        ("ann", True, {}, "explicit"),
        ("ann", False, {}, "inferred"),
        ("ann", False, {"listedUnaddressed": "ignore"}, None),
        ("guest", True, {}, None),
        ("guest", True, {"unlistedAddressed": "explicit"}, "explicit"),
        ("guest", True, {"unlistedAddressed": "inferred"}, "inferred"),
        ("guest", False, {"unlistedAddressed": "explicit"}, None),
        ("guest", False, {"unlistedUnaddressed": "inferred"}, "inferred"),
        ("ci", False, {}, None),
        ("ci", True, {"unlistedAddressed": "explicit"}, None),
        ("ci", False, {"unlistedUnaddressed": "inferred"}, "inferred"),
        ("bot", True, {}, "inferred"),
        ("other-bot", True, {"unlistedAddressed": "explicit", "unlistedUnaddressed": "inferred"}, None),
    ],
)
def test_the_admission_table(by, addressed, admission, strength):
    discord = {"admission": admission, "allowBots": ["bot"], "allowFrom": ["ann", "bot", "other-bot"]}
    assert standing(discord, by=by, addressed=addressed).strength == strength


def test_an_empty_allow_list_admits_nobody():
    found = standing({"allowFrom": [], "admission": {"unlistedAddressed": "explicit"}})
    assert (found.strength, found.reason.params["key"]) == (None, "channels.discord")


def test_a_role_lists_its_holder_but_a_display_name_does_not():
    assert standing({"allowFrom": ["role:7"]}, actor=Actor(id="1", name="x", roles=("role:7",))).listed
    assert not standing(actor=Actor(id="1", name="ann")).listed


def test_a_thread_inherits_its_channels_route_and_table():
    route = {"channel": "general", "agent": "shell", "admission": {"unlistedAddressed": "explicit"}}
    found = standing({"routes": [route]}, by="guest")
    assert (found.agent, found.strength) == ("shell", "explicit")
    assert standing({"routes": [route]}, by="guest", places=("t", "random")).strength is None


def test_an_agents_own_allow_list_narrows_the_sources():
    narrow = {"agents": {"main": {"allowFrom": ["bob", "guest"]}}}
    assert standing({}, narrow, by="bob").strength == "explicit"
    assert standing({}, narrow, by="ann").reason.key == "gate_agent_not_allowed"
    assert standing({}, narrow, by="guest").strength is None


def test_a_route_binds_a_spawn_too():
    world = World({"channels": {"discord": {"routes": [{"channel": "general", "agent": "shell"}]}}})
    world.say("/spawn look agent:main")
    assert (world.started, world.said()) == ([], ["agent_routed"])


@pytest.mark.parametrize(
    "changes",
    [
        {"policy": {"acceptMode": "auto"}},
        {"policy": {"rules": [{"id": "a", "when": "b", "scope": "c"}]}},
        {"channels": {"discord": {"allowFrom": ["ann"]}}},
        {"channels": {"discord": {"allowBots": ["bot"]}}},
        {"channels": {"discord": {"admission": {"listedUnaddressed": "ignore"}}}},
        {"agents": {"main": {"allowFrom": []}}},
    ],
)
def test_the_version_covers_every_part_of_the_policy(changes):
    assert World(changes).policy.version != World().policy.version


def test_the_version_ignores_secrets_and_the_order_of_a_list():
    same = {"channels": {"discord": {"token": "another", "allowFrom": ["bob", "ann"]}}}
    assert World(same).policy.version == World().policy.version
