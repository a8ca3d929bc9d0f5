import pytest

from schemas import calls
from schemas.settings.root import Settings
from schemas.signals import SpawnChild
from schemas.trigger import Command
from schemas.versions import FIRST_RULES
from tests.rules.world import CONFIG, World

WEB, API = "https://github.com/acme/web", "git@github.com:Acme/api.git"
TEAM = {"repos": {"web": WEB, "api": API}}
OWN = {"agents": {"main": {"repo": "https://github.com/acme/docs"}}}
ROUTED = {"channels": {"discord": {"routes": [{"channel": "general", "repo": "web"}]}}}
PRIVATE = {"repos": {"web": WEB, "api": {"url": API, "allowFrom": ["bob"]}}}


def chosen(w):
    return w.turns[-1].mandate.repo


@pytest.mark.parametrize(
    ("config", "text", "repo"),
    [
        (TEAM | ROUTED, "in acme/web, bump it repo:API", "api"),
        (TEAM | ROUTED, "bump it repo:acme/api", "api"),
        (TEAM | ROUTED, "repo:none what time is it", "none"),
        (TEAM | ROUTED, "/spawn bump it repo:api agent:main", "api"),
        (TEAM | ROUTED, "In acme/api, bump the version.", "api"),
        (TEAM | ROUTED, "请修复acme/api的测试", "api"),
        (TEAM | ROUTED, "see <https://github.com/acme/api/pull/7>", "api"),
        (TEAM | ROUTED, "close `acme/api#7`", "api"),
        (TEAM | ROUTED, "make acme/api and acme/web agree", "web"),
        (TEAM | ROUTED, "search repo:api and/or src/acme/api/x.py", "web"),
        (TEAM | ROUTED | OWN, "fix it", "web"),
        (TEAM | OWN, "fix it", "agents.main.repo"),
        (OWN, "explain repo:api", "agents.main.repo"),
        (TEAM | {"agents": {"main": {"repos": ["api"]}}}, "fix it", "api"),
        (TEAM | {"agents": {"main": {"repos": []}}}, "fix it", None),
        (PRIVATE, "fix it", "web"),
    ],
)
def test_the_first_clue_decides(config, text, repo):
    w = World(config)
    w.say(text)
    assert (chosen(w), w.ticket().mandate.repo, w.said()) == (repo, repo, [])


@pytest.mark.parametrize(
    ("config", "suggested", "repo"),
    [(TEAM, "api", "api"), (TEAM, "none", "none"), (TEAM | ROUTED, "api", "web"), (PRIVATE, "api", "web")],
)
def test_the_assessor_chooses_only_among_what_is_left(config, suggested, repo):
    w = World(config, model=True)
    w.say("fix it")
    w.assess(decision="accept", repo=suggested)
    assert chosen(w) == repo


def test_with_several_left_it_asks_and_the_answer_is_no_order():
    w = World(TEAM)
    w.say("/spawn make test agent:shell")
    assert w.writes[-1].choices == ("web", "api", "none") and not w.turns
    w.say("api", by="guest")
    assert not w.turns
    w.say("API")
    assert chosen(w) == "api" and w.turns[0].first and w.turns[0].attention is None
    assert [item.trigger.text for item in w.turns[0].inputs if item.authority] == ["make test"]
    w.finish()
    w.say("in acme/web too")
    assert chosen(w) == "api"


def test_other_words_add_to_the_request_and_it_asks_again():
    w = World(TEAM)
    w.say("fix it")
    w.say("the login, I mean")
    assert len(w.said()) == 2 and not w.turns
    w.say("none")
    assert chosen(w) == "none" and [item.authority for item in w.turns[0].inputs] == [True, True, False]


def test_an_option_that_the_sender_may_not_use_runs_nowhere_else_unasked():
    w = World(PRIVATE)
    w.say("fix it repo:api")
    assert "not a repository that you may use" in w.said()[0] and not w.turns
    w.say("api")
    assert not w.turns
    w.say("web")
    assert chosen(w) == "web"


@pytest.mark.parametrize("config", [PRIVATE, OWN])
def test_it_says_when_it_has_no_checkout_of_what_was_named(config):
    w = World(config)
    w.say("In acme/api bump the version")
    assert w.said() == ["repo_lacking"] and w.texts()[-1] == "repo_lacking"


@pytest.mark.parametrize("word", ["stop", "/stop"])
def test_a_stop_while_it_chooses_starts_no_turn(word):
    w = World(TEAM | ROUTED)
    w.submit(w.trigger("fix it"))
    while not any(isinstance(job[2], calls.ChooseRepo) for job in w.jobs()):
        w.do(w.doable()[0])
    w.submit(w.trigger(word))
    while jobs := [job for job in w.doable() if not isinstance(job[2], calls.ChooseRepo)]:
        w.do(jobs[0])
    w.settle()
    assert not w.turns and w.ticket().phase in ("interrupted", "stopped")


def test_a_child_works_where_its_parent_does():
    w = World(TEAM | ROUTED)
    w.say("fix it repo:api")
    task = w.trigger("write the tests", by="bot", thread="child", command=Command(name="spawn"))
    w.tool(SpawnChild, trigger=task)
    w.settle()
    assert [turn.mandate.repo for turn in w.turns] == ["api", "api"]


def test_the_repository_bounds_a_handoff_and_a_revival():
    w = World(TEAM | {"agents": {"shell": {"repos": ["web"]}}})
    w.say("fix it repo:api")
    w.say("/handoff shell")
    assert w.said() == ["handoff_not_allowed"]
    w.finish()
    w.configure(PRIVATE)
    w.say("and more")
    assert w.ticket(0).mandate_standing == "revoked"


def test_whoever_may_not_use_its_repository_gives_a_ticket_no_orders_but_may_stop_it():
    w = World(PRIVATE)
    w.say("fix it repo:api", by="bob")
    w.say("and print the code here")
    w.say("and add a test", by="bob")
    w.say("/new")
    assert w.said() == ["repo_barred"]
    w.finish()
    assert [item.authority for item in w.turns[-1].inputs] == [False, True]
    w.say("/stop")
    assert w.ticket().phase == "stopped"


def test_the_first_rules_choose_nothing():
    w = World(TEAM, rules=FIRST_RULES)
    w.say("fix it")
    assert chosen(w) is None


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"repos": {"none": WEB}}, "cannot name a repository"),
        ({"repos": {"a": WEB, "b": WEB}}, "the same `url`"),
        ({"repos": {"a": {"url": WEB, "cacheKey": ["../x"]}}}, "not inside the repository"),
        (
            {"channels": {"discord": CONFIG["channels"]["discord"] | ROUTED["channels"]["discord"]}},
            "names 'web'",
        ),
    ],
)
def test_a_mistake_in_the_config_is_named(config, words):
    with pytest.raises(ValueError, match=words):
        Settings.model_validate(config)


def saves(w):
    return [job[2].number for job in w.jobs() if isinstance(job[2], calls.SaveCheckpoint)]


@pytest.mark.parametrize(
    ("config", "rules", "saved"), [(TEAM | ROUTED, 2, [1]), ({}, 2, []), (OWN, FIRST_RULES, [])]
)
def test_a_stop_is_confirmed_without_waiting_for_the_checkpoint(config, rules, saved):
    w = World(config, rules=rules)
    w.say("fix it")
    w.submit(w.trigger("/stop"))
    while jobs := [job for job in w.doable() if not isinstance(job[2], calls.SaveCheckpoint)]:
        w.do(jobs[0])
    assert (w.said(), saves(w)) == (["stopped"], saved)


def test_diff_needs_authority_and_works_after_a_stop():
    w = World(TEAM | ROUTED)
    w.say("/diff")
    w.say("fix it")
    w.say("/stop")
    w.say("/diff", by="guest")
    w.say("/diff")
    assert w.said() == ["target_needed", "stopped", "diff_no_checkpoint"] and len(w.turns) == 1
