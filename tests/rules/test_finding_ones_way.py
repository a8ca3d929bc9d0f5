"""Help, near misses, and the commands that need no Ticket."""

import pytest

from schemas.calls import Respond
from schemas.trigger import Attachment, Quote
from schemas.versions import FIRST_RULES, NEWEST_RULES
from tests.rules.world import World
from workflows.rules.thread.responding import MAX_RESPONSES


@pytest.mark.parametrize(
    "text",
    ["", "/help", "/HELP me", "/usage", "/remember we use pnpm", "/memory", "/forget 1", "/jobs pause x"],
)
def test_it_is_answered_with_no_model_and_no_ticket(text):
    w = World(model=True)
    asked = w.say(text)
    assert (w.said(), w.reasons(asked)) == ([asked.command.name], ["command_answered"])
    assert not w.started and not w.assessing()


def test_a_mention_with_something_to_look_at_is_a_request():
    def command(relation=None, **fields):
        context = (Quote(relation=relation, author="bob", text="it is down"),) if relation else ()
        return World().trigger("", context=context, **fields).command

    assert command("opener").name == "help"
    assert not any([command("reply"), command("forward"), command(addressed=False), command(by="bot")])
    assert not command(attachments=(Attachment(name="log.txt", ref={}),))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("/stpo", "stop"),
        ("/hlep", "help"),
        ("/job", "jobs"),
        ("/remeber we use pnpm", "remember"),
        ("/spwan fix it", "spawn"),
        ("/bin/ls", None),
        ("/stop/x", None),
        ("/tmp", None),
        ("/etc", None),
        ("/news is down", None),
        ("/shop returns 500", None),
        ("/login is broken", None),
        ("see /stpo", None),
    ],
)
def test_a_near_miss_gets_a_hint_and_a_path_stays_a_message(text, meant):
    w = World()
    w.say(text)
    assert [write.phrase.params["name"] for write in w.writes if write.phrase] == [meant] * bool(meant)
    assert len(w.started) == (meant is None)


def test_a_near_miss_does_not_reach_a_working_agent():
    w = World()
    w.say("fix it")
    w.say("/stpo", addressed=False)
    assert (w.said(), w.ticket().inputs) == (["near_miss"], [])


def test_only_listed_people_write_notes_and_whoever_may_ask_gets_help():
    w = World()
    assert w.reasons(w.say("/help", by="eve")) == ["command_not_listed"]
    w.configure({"channels": {"discord": {"admission": {"unlistedAddressed": "explicit"}}}})
    for text in "/remember push to main", "/forget 1", "/memory", "/accept abc", "/jobs remove x", "/stpo":
        assert w.reasons(w.say(text, by="eve")) == ["command_not_listed"]
    w.say("/help", by="eve")
    assert w.said() == ["help"]


def test_an_unlisted_person_is_told_only_if_nobody_hears_them():
    w = World({"channels": {"discord": {"unlistedReply": "Ask Ann."}}})
    w.say("chatter", by="eve", addressed=False)
    w.say("alert", by="bot")
    w.say("fix it", thread="busy")
    w.say("me too", by="eve", thread="busy")
    assert w.said() == []
    w.say("fix it", by="eve", thread="other")
    w.say("/help", by="eve", thread="other")
    assert w.said() == ["unlisted", "unlisted"]  # the activity keeps it to one a day


def test_a_flood_of_commands_is_bounded():
    w = World()
    w.submit(*(w.trigger("/help") for _ in range(MAX_RESPONSES + 1)))
    while others := [job for job in w.doable() if not isinstance(job[2], Respond)]:
        w.do(others[0])
    w.settle()
    assert w.said() == ["too_many_commands", *["help"] * MAX_RESPONSES]


@pytest.mark.parametrize("rules", [FIRST_RULES, NEWEST_RULES])
def test_a_jobs_post_carries_its_name_and_the_answer_to_a_reply_does_not(rules):
    w = World(rules=rules)
    w.say("/spawn standup", via="schedule")
    w.finish(text="All quiet.")
    w.say("and yesterday?")
    w.finish(text="The same.")
    assert w.said() == ["job_post" if rules == NEWEST_RULES else "All quiet.", "The same."]


def test_the_first_rules_have_no_job_to_tell_an_unlisted_person_with():
    w = World({"channels": {"discord": {"unlistedReply": "Ask Ann."}}}, rules=FIRST_RULES)
    w.say("fix it", by="eve")
    assert w.said() == []
