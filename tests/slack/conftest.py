import pytest

from tests.loopback.slack.server import LoopbackSlack


@pytest.fixture
async def slack():
    async with LoopbackSlack() as slack:
        yield slack
