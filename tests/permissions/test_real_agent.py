"""A team's rules, with a real agent."""

import pytest

from tests.agents import real
from tests.agents.scene import chat, each, scene  # noqa: F401

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


@each(real.ClaudeCode())
async def test_rules_answer_first_and_a_quick_answer_lets_the_turn_go_on(agent, chat):  # noqa: F811
    s = chat.s
    rules = {"allow": ["shell:echo *", "edit:*.log"], "deny": ["shell:rm -rf *", "shell:cat *"]}
    s.configure({"agents": {"main": {"permissions": rules}}})
    await s.worker.restart()
    steps = (
        agent.shell("echo Helo > a.log && echo more > b.log", "Writes"),
        agent.shell("mkdir -p kept/a", "Makes room for the build"),
        agent.shell("mkdir -p kept/b", "Makes more"),
        agent.shell("echo bye && rm -rf kept", "Tidies"),
        agent.shell("cat a.log", "Looks"),
        "Done.",
    )
    asked = await chat.turn("Build it", *steps)
    assert "```sh\nmkdir -p kept/a\n```" in asked.text and "`mkdir *`" in asked.text, asked.text
    assert asked.text.startswith("May I run this? Makes room for the build\n")
    assert (await chat.turn("Allow for this task", *steps)).text.startswith("Done.")
    work = s.ticket_dir(asked.ticket_id)
    assert (work / "b.log").exists() and (work / "kept/b").is_dir()
    assert s.ticket(asked.ticket_id).assignments == 1
    assert "Helo" not in "".join(chat.script.request.texts("tool"))
