import pytest


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
def database(request):
    return request.param


@pytest.fixture
async def empty(database, tmp_path, postgres_server):
    """The URL of a database with no tables."""
    if database == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    return await postgres_server.new_database()
