import subprocess
import sys

import pytest

from tests.harness.processes import THREADWORK, clean_environment

HEAVY = {"discord", "fastapi", "httpx", "pydantic", "rich", "sqlalchemy", "temporalio", "yaml"}


def run(folder, *command, **env):
    return subprocess.run(
        command, cwd=folder, env=clean_environment(folder, **env), capture_output=True, text=True
    )


def test_help_imports_nothing_heavy(tmp_path):
    done = run(tmp_path, THREADWORK, "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "gateway" in done.stdout
    assert "typer" in imported and not imported & HEAVY


@pytest.mark.full
def test_a_worker_imports_no_model_library_until_it_needs_one(tmp_path):
    done = run(tmp_path, sys.executable, "-c", "import sys, worker; print(*sys.modules)")
    loaded = set(done.stdout.split())
    assert "activities.assessor" in loaded and not loaded & {"anthropic", "openai", "pydantic_ai"}


@pytest.mark.parametrize("arguments", [("--config", "a.yaml", "gateway"), ("gateway", "--config", "a.yaml")])
def test_config_goes_before_or_after_the_command_and_its_error_is_one_line(tmp_path, arguments):
    (tmp_path / "a.yaml").write_text("htp: {}")
    done = run(tmp_path, THREADWORK, *arguments, THREADWORK_CONFIG="other.yaml")
    assert (done.returncode, done.stderr) == (1, "a.yaml:1: htp: unknown key; did you mean `http`?\n")


def test_an_argument_in_another_encoding_is_named(tmp_path):
    done = run(tmp_path, THREADWORK, "why", "café".encode("latin-1"))
    assert (done.returncode, done.stderr) == (1, "An argument is not UTF-8 text; type it again.\n")


@pytest.mark.full
def test_a_role_under_nohup_outlives_its_terminal(tmp_path):
    program = """
import asyncio, signal
from threadwork.serve import serve

async def role(deployment, ready):
    later = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, later.set)
    signal.raise_signal(signal.SIGHUP)
    signal.raise_signal(signal.SIGUSR1)
    await later.wait()
    ready()

serve(role, "probe")
"""
    assert run(tmp_path, "nohup", sys.executable, "-c", program).stdout == "ready: probe\n"


def test_a_role_keeps_secrets_out_of_its_log_and_its_traceback(tmp_path):
    (tmp_path / "threadwork.yaml").write_text("http: {token: s3cret-Value-123}")
    program = """
import logging
from threadwork.serve import serve

async def role(deployment, ready):
    token = deployment.settings.http.token.get_secret_value()
    logging.info("using %s", token)
    raise RuntimeError(token)

serve(role, "probe")
"""
    done = run(tmp_path, sys.executable, "-c", program)
    assert done.returncode == 1 and "s3cret" not in done.stderr
    assert "using [secret]" in done.stderr and "RuntimeError: [secret]" in done.stderr
