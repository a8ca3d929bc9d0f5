"""A service sends an event again minutes later, if nobody acknowledged it. By then its message may be gone."""

from copy import copy
from datetime import timedelta

import pytest

from gateway.slack.service import SlackService
from threadwork.contract.rig import WithRig


@pytest.mark.parametrize("kind", ["discord", "feishu", "slack"])
class TestLateEvents(WithRig):
    async def test_a_request_that_was_deleted_while_nobody_listened_is_not_run(
        self, service, rig, monkeypatch
    ):
        monkeypatch.setattr(SlackService, "history_lag", timedelta(0))  # as if those minutes had passed
        await rig.start()
        service.ask("first")
        await rig.trigger("first")
        await rig.stop()
        withdrawn = service.add("withdrawn")
        as_sent = copy(withdrawn)
        (getattr(service, "recall", None) or service.delete)(withdrawn)
        service.add("kept")

        await rig.start()
        service.repeat(as_sent)
        service.add("last")
        await rig.trigger("last")
        assert rig.texts == ["first", "kept", "last"]
