import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.full
def test_the_demo_plays_its_whole_conversation():
    """With `builtin`, since tests/story has the same with Claude Code."""
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-m", "tests.demo", "builtin"], cwd=root, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rest = " ".join(done.stdout.split())
    for expected in (
        "👀",
        "#general >",
        "python3 -B check.py",
        "[Allow for this task]",
        "Plan, 1 of 3 done. Now: Use hyphens",
        "Edited `slugify/core.py`",
        "Old links depend on it. 👀",
        "I left `legacy.py` alone.",
        "/log",
        "Took in a message from alice",
        "1 passed",
        "/remember",
        "Europe/Berlin",
        "/jobs",
    ):
        assert expected in rest, done.stdout
        rest = rest.split(expected, 1)[1]
    assert "Open pull requests" in rest
