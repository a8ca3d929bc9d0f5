import pytest

from tests.executors.rig import Rig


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
