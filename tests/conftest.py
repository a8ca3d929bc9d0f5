"""Fixtures for every test. tests/harness/stack.py describes `stack`."""

import gc
import os
import shutil
from contextlib import AsyncExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

MAX_LOG_CHARS = 8_000
STACKS = pytest.StashKey[list]()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Or the collector spends a good part of the run on scanning the imported libraries again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


# The harness is imported inside the fixtures, so that tests of pure rules start without Temporal's SDK.


@pytest.fixture(scope="session")
def temporal_server(tmp_path_factory):
    """This process's server. It runs from the first `await temporal_server.start()`."""
    from tests.harness.temporal import TemporalServer

    server = TemporalServer(tmp_path_factory.mktemp("temporal"))
    yield server
    server.kill()


@pytest.fixture(scope="session")
def scheduling_server(tmp_path_factory):
    """In place of `temporal_server`, which runs no Schedules."""
    from tests.harness.temporal import TemporalServer

    server = TemporalServer(tmp_path_factory.mktemp("temporal"), tuning={})
    yield server
    server.kill()


@pytest.fixture(scope="session")
def postgres_server():
    """This process's server. It runs from the first `await postgres_server.new_database()`."""
    from tests.harness.postgres import PostgresServer

    server = PostgresServer()
    yield server
    server.remove()


@pytest.fixture
async def store_url(postgres_server):
    """For a test with a store and no stack. None, which means SQLite, unless TEST_STORE says otherwise."""
    return await postgres_server.new_database() if os.environ.get("TEST_STORE") == "postgres" else None


@pytest.fixture(scope="session")
def empty_store_file(tmp_path_factory):
    from store.db import Store
    from store.migrate import migrate

    path = tmp_path_factory.mktemp("store") / "empty.db"
    with closing(Store(f"sqlite:///{path}")) as store:
        migrate(store)
    return path


@pytest.fixture
def migrated_store(empty_store_file, tmp_path):
    """An empty store on SQLite. A copy is quicker than a migration."""
    from store.db import Store

    with closing(Store(f"sqlite:///{shutil.copy(empty_store_file, tmp_path)}")) as store:
        yield store


@pytest.fixture
async def stack(request, tmp_path, temporal_server, postgres_server):
    from tests.harness.stack import ROLES, Stack, merged
    from tests.harness.temporal import TemporalServer

    made = request.node.stash[STACKS] = []
    marked, fleet = request.node.get_closest_marker, os.environ.get("TEST_FLEET") in ("on", "apart")
    on_postgres = os.environ.get("TEST_STORE") == "postgres" and not marked("sqlite")
    usual = {
        "workers": 3 if fleet and not marked("one_worker") else 1,
        "gateways": 2 if fleet and not marked("one_gateway") else 1,
        "apart": os.environ.get("TEST_FLEET") == "apart",
    }

    async def make(
        config=None,
        *,
        processes=False,
        private_temporal=False,
        start=ROLES,
        env=None,
        postgres=on_postgres,
        **shape,
    ):
        directory = tmp_path / f"stack{len(made)}"
        directory.mkdir()
        server = temporal_server
        if private_temporal:
            server = TemporalServer(directory)
            closing.callback(server.kill)
        own = {}
        if postgres:
            own = {"store": {"url": await postgres_server.new_database()}}
            closing.callback(postgres_server.drop, own["store"]["url"])
        new = Stack(directory, server, processes=processes, env=env or {}, **usual | shape)
        made.append(new)
        closing.push_async_callback(new.close)
        await new.open(merged(own, config or {}))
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
