"""Oversized and explosive configs, read by a real process under a cap on memory and time."""

import resource
import subprocess

import pytest

from tests.harness.processes import THREADWORK, clean_environment
from threadwork.config.document import MAX_FILE_BYTES

pytestmark = pytest.mark.full

MAX_MEMORY_BYTES = 300 * 2**20
MAX_CPU_SECONDS = 10

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
WIDE = f"agents: {{main: {{executor: command, command: [&a {'x' * 150_000}, {'*a, ' * 15_000}]}}}}"
REFERS = "agents: {main: {executor: command, command: ['%s']}}"
CASES = {
    "endless": ("/dev/zero", {}, "larger than 256 KiB"),
    "deep": ("c.yaml", {"c.yaml": "a: " + "[" * 200_000}, "nested more than 20 levels"),
    "laughs": ("c.yaml", {"c.yaml": LAUGHS}, "more than 20000 values"),
    "long alias": ("c.yaml", {"c.yaml": WIDE}, "more than 1,048,576 characters"),
    "unknown keys": ("c.yaml", {"c.yaml": "".join(f"agent{n}: 1\n" for n in range(15_000))}, "agents"),
    "large .env": ("c.yaml", {"c.yaml": REFERS % "${A}", ".env": "A=" + "x" * MAX_FILE_BYTES}, "256 KiB"),
    "long variable": (
        "c.yaml",
        {"c.yaml": REFERS % ("${A}" * 60_000), ".env": "A=" + "x" * 200_000},
        "variables stand for more than",
    ),
}
IMPORTS = {
    "large": ("[" + "1," * MAX_FILE_BYTES, "larger than 256 KiB"),
    "deep": ("{a:" * 5_000, "nested"),
    "dense": ("{agents:[" + "1," * (MAX_FILE_BYTES // 2 - 10) + "]}", "values"),
}


def refusal(directory, *args):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS,) * 2)

    env = clean_environment(directory, THREADWORK_STATE_DIR=str(directory / "state"))
    done = subprocess.run(
        [THREADWORK, *args], cwd=directory, env=env, capture_output=True, text=True, preexec_fn=cap
    )
    assert done.returncode > 0 and "Traceback" not in done.stderr and len(done.stderr) < 3_000, done.stderr[
        :3_000
    ]
    return done.stderr


@pytest.mark.parametrize("name", CASES)
def test_a_config(tmp_path, name):
    config, files, cause = CASES[name]
    for file, text in files.items():
        (tmp_path / file).write_text(text)
    assert cause in refusal(tmp_path, "tickets", "--config", config)


@pytest.mark.parametrize("name", IMPORTS)
def test_an_openclaw_config(tmp_path, name):
    text, cause = IMPORTS[name]
    (tmp_path / "openclaw.json").write_text(text)
    assert cause in refusal(tmp_path, "import-openclaw", "openclaw.json")
    assert not (tmp_path / "threadwork.yaml").exists()
