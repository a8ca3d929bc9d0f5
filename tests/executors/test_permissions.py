import pytest
from pydantic import BaseModel

from executors.acp.dialects import Codex, Gemini, Goose
from schemas.permission import Ruling
from schemas.ports import Tool
from schemas.report import Attention, Report
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Host, said

REMOVE = "permission execute rm -r build"


class Asking(Host):
    """People give these answers in time, and then no more."""

    def __init__(self, *answers):
        super().__init__()
        self.answers, self.asked = list(answers), []

    async def ask_permission(self, action, grants):
        self.asked.append(action)
        choices = (f"Allow {len(self.asked)}", f"Deny {len(self.asked)}")
        attention = Attention(question=action.title, choices=choices, action=action.digest, grants=grants)
        if self.answers:
            return Ruling(attention=attention, answer=self.answers.pop(0), trigger_id="answer")
        return Report(kind="waiting", attention=attention)


async def test_an_answer_in_time_lets_the_turn_go_on(make):
    rules = {"allow": ["shell:git status"], "deny": ["shell:rm -rf *"]}
    rig, host = make(executor="acp", command=COMMAND, permissions=rules), Asking("once", "task", "deny")
    steps = [f"permission execute {it}" for it in ("git status", "pytest -a", "pytest -b", "pytest -c")]
    assert await rig.text("; ".join(steps), host=host) == "\n".join(["allowed"] * 4)
    assert [action.subjects for action in host.asked] == [("pytest -a",), ("pytest -b",)]
    assert "what to do instead" in await rig.text(REMOVE, kind="waiting", host=host)
    refused = await rig.text("permission execute rm -rf /", kind="blocked", host=host, grants=["shell"])
    assert "agents.main.permissions.deny" in refused and len(host.asked) == 3


async def test_a_late_answer_allows_the_action_that_was_shown_and_only_once(make):
    """With no Ruling, as under the first rules."""
    rig = make(executor="acp", command=COMMAND, permissions="ask")
    rig.host = Asking()
    attention = (await rig.turn(f"{REMOVE}; touch after")).report.attention
    assert not (rig.work / "after").exists()
    allow, deny = attention.choices

    async def asks_again(*inputs):
        report = (await rig.turn(*inputs, attention=attention)).report
        return report.attention is not None and report.attention.choices[0] != allow

    assert await asks_again(said(allow, authority=False), REMOVE)
    assert await asks_again("Allow 0")
    assert await asks_again(allow, deny)
    assert "has not been allowed" in await rig.text(deny, "prompt", attention=attention)
    assert await asks_again("permission execute rm -r src", allow)
    told = await rig.text(REMOVE, "yes go ahead", "prompt", attention=attention)
    assert told.startswith("allowed\n") and "has been allowed" in told
    assert await asks_again(allow)  # as when that turn is cut off and run again
    told = await rig.text("yes", "prompt", attention=attention)
    assert "has been allowed" not in told and "had begun it" in told and "rm -r build" in told


async def test_a_diff_is_part_of_the_action(make):
    rig = make(executor="acp", command=COMMAND, permissions="ask")
    rig.host = Asking()
    attention = (await rig.turn("write preview harmless; permission")).report.attention
    await rig.text("write preview other", attention.choices[0], kind="waiting", attention=attention)
    assert [action.diff for action in rig.host.asked] == ["@@ a.txt\n+harmless", "@@ a.txt\n+other"]


async def test_our_own_tools_need_no_permission_but_a_command_of_their_name_does(make):
    class WithReport(Host):
        def tools(self, directory):
            return [Tool("report", "", BaseModel, None)]

    rig, host = make(executor="acp", command=COMMAND, permissions="deny"), WithReport()
    assert await rig.text("permission other mcp__threadwork__report", host=host) == "allowed"
    for action in ("execute mcp__threadwork__report", "other mcp__threadwork__deploy"):
        await rig.text(f"permission {action}", kind="blocked", host=host)


async def test_a_mode_that_the_agent_lacks_names_the_key(make):
    assert await make(executor="acp", command=COMMAND, sessionMode="default").text("say hi") == "hi"
    assert "agents.main.sessionMode" in await make(executor="acp", command=COMMAND, sessionMode="x").failure(
        "hi"
    )


@pytest.mark.parametrize(
    ("dialect", "call", "meta"),
    [
        (Codex(), {"title": "threadwork: report", "input": {"server": "threadwork", "tool": "report"}}, {}),
        (Codex(), {"input": {"server": "other", "tool": "report"}}, {"is_mcp_tool_call": True}),
        (Gemini(), {"kind": "other", "title": "threadwork_report"}, {}),
        (Gemini(), {}, {"gemini-cli": {"mcp": {"server_name": "other", "tool_name": "report"}}}),
        (Goose(), {"title": "threadwork: report"}, {"goose": {"toolCall": {"toolName": "other__report"}}}),
    ],
)
def test_another_servers_tool_or_a_title_does_not_pass_for_ours(dialect, call, meta):
    assert dialect.own_tool(call, meta) is None
