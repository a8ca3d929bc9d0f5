from tests.agents.scripted_acp import COMMAND, call


async def test_a_report_over_mcp_decides_the_turn(stack):
    s = await stack({"agents": {"main": {"executor": "acp", "command": COMMAND}}})
    assert "send_file" in (await s.ask("tools")).text
    assert (await s.ask(call("report", kind="ready", text="a; b") + "; say other")).text == "a; b"
    assert "kind: Input should be" in (await s.ask(call("report", kind="nope"))).text
