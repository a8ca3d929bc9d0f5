"""A chore that fails takes nothing with it."""

import pytest

from store import policies
from tests.harness.waiting import eventually
from threadwork.doctor.run import examine


@pytest.mark.one_worker("doctor would name the chore of each")
async def test_a_failing_chore_is_tried_again_and_shown_until_it_works(stack, monkeypatch, caplog):
    s = await stack(start=())
    monkeypatch.setenv("THREADWORK_STATE_DIR", str(s.state_dir))
    s.deployment.mask.keep("a-secret-of-some-length")

    def broken(_):
        raise ZeroDivisionError("a-secret-of-some-length")

    async def shown():
        return [it async for it in examine(s.config_path) if it.subject == "chores" and it.status != "ok"]

    async def cleared():
        return not await shown()

    with monkeypatch.context() as fault:
        fault.setattr(policies, "last_unannounced", broken)
        await s.start()
        await eventually(lambda: caplog.text.count("ZeroDivisionError") >= 2, "a second try")
        assert (await s.ask("echo alive")).text == "alive"
        [finding] = await eventually(shown)
    assert "Policy" in finding.text and "ZeroDivisionError" in finding.text and "a-secret" not in finding.text
    await eventually(cleared)
