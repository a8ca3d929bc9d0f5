import pytest


@pytest.fixture
def temporal_server(scheduling_server):
    return scheduling_server
