"""A request for permission can be answered on every service."""

import pytest

from tests.agents.scripted_acp import COMMAND
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full


async def test_a_plain_yes_lets_the_turn_go_on(kind, service, stack):
    agent = {"executor": "acp", "command": COMMAND, "permissions": "ask"}
    config = {"agents": {"main": agent}, "session": {"statusAfterSeconds": 3600}}
    await stack(config | {"channels": {kind: service.account()}})
    await service.connected()
    service.ask("permission execute make; turns")
    await eventually(lambda: any("May I run this?" in text for text in service.said()))
    service.answer("yes please")
    await eventually(lambda: any("allowed\nturn 1" in text for text in service.said()))
    assert [str(who) for who in service.pinged()] == [str(service.alice.id)]
