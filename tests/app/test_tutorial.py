import pytest

from tests.app.tutorial import follow_tutorial
from tests.harness.processes import THREADWORK


@pytest.mark.full
async def test_the_tutorial_leads_to_a_pull_request(tmp_path):
    await follow_tutorial(tmp_path, THREADWORK)
