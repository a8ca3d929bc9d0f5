import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.full
def test_the_demo_plays_its_whole_conversation():
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-m", "tests.demo"], cwd=root, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rest = " ".join(done.stdout.split())
    for expected in (
        "👀",
        "#general >",
        "Shelly Counted 1 2 3",
        "Shelly The last one was 3",
        "/agents",
        "/stop",
    ):
        assert expected in rest, done.stdout
        rest = rest.split(expected, 1)[1]
    assert "stopped" in rest.lower()
