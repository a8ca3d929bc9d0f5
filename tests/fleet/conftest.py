from contextlib import closing

import pytest

from store.db import Store
from store.migrate import migrate
from tests.core.conftest import deploy, discord  # noqa: F401


@pytest.fixture
async def url(postgres_server):
    """Of an empty database."""
    made = await postgres_server.new_database()
    yield made
    postgres_server.drop(made)


@pytest.fixture
def store(url):
    with closing(Store(url)) as opened:
        migrate(opened)
        yield opened
