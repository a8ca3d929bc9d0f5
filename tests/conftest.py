"""Fixtures for every test. tests/harness/stack.py describes `stack`."""

from contextlib import AsyncExitStack

import pytest
from hypothesis import HealthCheck, settings

MAX_LOG_CHARS = 8_000
STACKS = pytest.StashKey[list]()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# The harness is imported inside the fixtures, so that tests of pure rules start without Temporal's SDK.


@pytest.fixture(scope="session")
def temporal_server(tmp_path_factory):
    """This process's server. It runs from the first `await temporal_server.start()`."""
    from tests.harness.temporal import TemporalServer

    server = TemporalServer(tmp_path_factory.mktemp("temporal"))
    yield server
    server.kill()


@pytest.fixture
async def stack(request, tmp_path, temporal_server):
    from tests.harness.stack import ROLES, Stack
    from tests.harness.temporal import TemporalServer

    made = request.node.stash[STACKS] = []

    async def make(config=None, *, processes=False, private_temporal=False, start=ROLES, env=None):
        directory = tmp_path / f"stack{len(made)}"
        directory.mkdir()
        server = temporal_server
        if private_temporal:
            server = TemporalServer(directory)
            closing.callback(server.kill)
        new = Stack(directory, server, processes=processes, env=env or {})
        made.append(new)
        closing.push_async_callback(new.close)
        await new.open(config or {})
        if start:
            await new.start(*start)
        return new

    async with AsyncExitStack() as closing:
        yield make


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for made in item.stash.get(STACKS, []):
            for name, text in made.logs().items():
                report.sections.append((f"{made.directory.name}/{name}", text[-MAX_LOG_CHARS:]))
    return report
