from functools import partial

import pytest

from executors.confinement.sandbox import probe
from tests.executors.rig import Rig
from tests.loopback.git import LoopbackGit


@pytest.fixture
async def make(tmp_path):
    """Makes a LocalExecutor with one agent, `main`. All of one test's share a state directory."""
    made = []

    def make(**agent):
        made.append(Rig(tmp_path / "state", **agent))
        return made[-1]

    yield make
    for rig in made:
        await rig.executor.close()


@pytest.fixture
def confined(make):
    """As `make`, with the agent in a sandbox."""
    if problem := probe():
        pytest.skip(problem)
    return partial(make, sandbox="on")


@pytest.fixture
def remote(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # away from the git config of whoever runs the tests
    monkeypatch.setenv("no_proxy", "*")
    with LoopbackGit(tmp_path / "remote") as remote:
        yield remote
