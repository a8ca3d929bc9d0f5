"""The supervisor, with shell scripts for parts."""

import json
import os
import signal
import sys

import pytest

from tests.core.probes import count_lines
from tests.harness.processes import Child, clean_environment
from tests.harness.waiting import eventually
from threadwork.server import supervisor

READY = "kill -USR1 $PPID"
FOR_GOOD = "while :; do sleep 0.02; done"


@pytest.fixture
def supervise(tmp_path):
    started = []

    def supervise(*scripts):
        parts = [
            {"name": f"Part {number}", "command": ["/bin/sh", "-c", script], "env": {}, "quiet": False}
            for number, script in enumerate(scripts, 1)
        ]
        plan = {"parts": parts, "lock": 0, "drainSeconds": 600, "ready": "ready"}
        command = [sys.executable, "-I", "-S", supervisor.__file__, json.dumps(plan)]
        started.append(Child(command, log=tmp_path / "log", env=clean_environment(tmp_path), cwd=tmp_path))
        return started[-1]

    yield supervise
    for child in started:
        child.kill()


async def status_of(child):
    await eventually(lambda: child.exit_code() is not None)
    return child.exit_code()


async def test_a_part_that_cannot_start_ends_it(supervise):
    child = supervise(FOR_GOOD, "echo the cause >&2; exit 3")
    assert await status_of(child) == 1
    assert "the cause\n" in child.output() and "Part 2 exited with status 3 while starting" in child.output()


async def test_a_part_that_keeps_dying_is_started_ever_more_slowly(supervise, tmp_path):
    child = supervise(FOR_GOOD, f"{READY}; until [ -e die ]; do sleep 0.02; done; exit 3")
    await child.until(lambda: '"ready"' in child.output(), "it is ready")
    (tmp_path / "die").touch()
    await child.until(lambda: "starts again in 1 s" in child.output(), "it pauses")
    assert "starts again in 0 s" in child.output() and await child.stop() == 0


async def test_ctrl_c_ends_a_drain_and_the_first_part_stops_last(supervise, tmp_path):
    order = tmp_path / "order"
    child = supervise(
        f"trap 'echo first >> order; exit' INT; touch up; {FOR_GOOD}",
        f"trap 'echo drain >> order' TERM; trap 'echo second >> order; exit' INT; {READY}; {FOR_GOOD}",
    )
    await child.until(lambda: '"ready"' in child.output() and (tmp_path / "up").exists(), "it is ready")
    os.kill(child.pid, signal.SIGTERM)
    await eventually(lambda: count_lines(order))
    os.kill(child.pid, signal.SIGINT)
    assert await status_of(child) == 0 and order.read_text().split() == ["drain", "second", "first"]
