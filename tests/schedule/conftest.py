import pytest

from tests.harness.temporal import TemporalServer


@pytest.fixture(scope="package")
def temporal_server(tmp_path_factory):
    """The server that other tests share runs no Schedules."""
    server = TemporalServer(tmp_path_factory.mktemp("temporal"), tuning={})
    yield server
    server.kill()
