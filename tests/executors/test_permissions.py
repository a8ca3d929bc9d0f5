import pytest
from pydantic import BaseModel

from executors.acp.dialects import Codex, Gemini, Goose
from schemas.ports import Tool
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Host, said

REMOVE = "permission execute rm -r build"


async def test_an_answer_allows_the_action_that_was_shown_and_only_once(make):
    rig = make(executor="acp", command=COMMAND, permissions="ask")
    asked = (await rig.turn(f"{REMOVE}; touch after")).report
    attention = asked.attention
    assert asked.kind == "waiting" and "rm -r build" in asked.text and attention.needs_authority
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
    told = await rig.text(REMOVE, allow.lower(), "prompt", attention=attention)
    assert told.startswith("allowed\n") and "has been allowed, once" in told
    assert await asks_again(allow)  # as when that turn is cut off and run again


async def test_a_diff_is_part_of_the_action_and_stays_inside_its_fence(make):
    rig = make(executor="acp", command=COMMAND, permissions="ask")
    asked = (await rig.turn("write preview ```harmless; permission")).report
    assert "harmless" in asked.text and asked.text.count("```") == 2
    allow = asked.attention.choices[0]
    assert "other" in await rig.text("write preview other", allow, kind="waiting", attention=asked.attention)
    assert "too long" in await rig.text(f"write preview {'x' * 20_000}; permission", kind="blocked")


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
