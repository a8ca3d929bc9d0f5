"""A warm start on real projects, and what a checkpoint costs in a large repository."""

import asyncio
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from pathlib import Path

from bench.deployment import deployment
from store import checkpoints
from store.db import Store
from store.migrate import migrate
from tests.executors.rig import Rig
from tests.harness.waiting import eventually
from tests.loopback.git import LoopbackGit

PREPARE_SECONDS = 1800
FILES = 100_000
CHANGED_FILES = 5_000
SAMPLES = 5

# Each is published with its tests.
PROJECTS = {
    "fastify": {
        "download": ("npm", "pack", "--silent", "fastify@5.2.1"),
        "prepare": "npm install --no-audit --no-fund --no-package-lock",
        "cacheKey": ["package.json"],
        "tests": "node --test test/route*.test.js test/hooks*.test.js",
    },
    "networkx": {
        "download": (
            sys.executable,
            "-m",
            "pip",
            "download",
            "-q",
            "--no-deps",
            "--no-binary=networkx",
            "networkx==3.4.2",
        ),
        "prepare": "python3 -m venv .venv && .venv/bin/pip install -q -e '.[default,test]'",
        "cacheKey": ["pyproject.toml"],
        "tests": ".venv/bin/pytest -q networkx/classes networkx/linalg",
    },
}
IGNORED = "node_modules/\n.venv/\n*.egg-info/\n__pycache__/\n.pytest_cache/\n"
_REGISTRY_SETTINGS = (
    "PIP_",
    "NPM_CONFIG_",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
)


def remote_of(project, folder):
    """A repository whose one commit is the project's release."""
    folder.mkdir()
    subprocess.run(project["download"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    [release] = folder.iterdir()
    with tarfile.open(release) as archive:
        archive.extractall(folder / "source", filter="data")
    [source] = (folder / "source").iterdir()
    (source / ".gitignore").write_text(IGNORED)
    remote = LoopbackGit(folder, folder.name, empty=True)
    as_author = (f"--work-tree={source}", "-c", "user.name=Bench", "-c", "user.email=bench@localhost")
    remote.git(*as_author, "add", "-A")
    remote.git(*as_author, "commit", "-qm", "Release")
    return remote


async def answer(s, text, thread):
    posted = await s.post(text, thread=thread)
    [reply] = await eventually(lambda: s.replies(posted, wait=30), text, seconds=PREPARE_SECONDS)
    assert reply.outcome == "ok", reply.text
    return reply


async def seconds_to_agent(s, name, thread):
    sent = time.time()
    reply = await answer(s, f"touch ~/reached repo:{name}", thread)
    return (s.ticket_dir(reply.ticket_id).with_name("home") / "reached").stat().st_mtime - sent


async def warm_start(_options):
    """Unconfined, so that a registry's mirror on this network is within reach."""
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(_REGISTRY_SETTINGS)}
    own = {"NPM_CONFIG_USERCONFIG": "~/.npmrc", "PIP_CONFIG_FILE": "~/.config/pip/pip.conf"}
    env = {name: os.path.expanduser(path) for name, path in own.items()} | env
    agent = {"executor": "command", "command": ["sh", "-e"], "sandbox": "off"}
    agent |= {"prepareTimeoutSeconds": PREPARE_SECONDS, "timeoutSeconds": PREPARE_SECONDS}
    agent["env"] = {name: {"value": value, "secret": False} for name, value in env.items()}
    print("\nFrom the request to the agent's first command.\n")
    print(
        "| Project | Kept | The first Ticket | The second | Ratio | Its tests there |\n|---|---|---|---|---|---|"
    )
    for name, project in PROJECTS.items():
        with tempfile.TemporaryDirectory(prefix="threadwork-bench-") as folder:
            remote = await asyncio.to_thread(remote_of, project, Path(folder, name))
            repo = {"url": str(remote.path), "prepare": project["prepare"], "cacheKey": project["cacheKey"]}
            async with deployment({"agents": {"main": agent}, "repos": {name: repo}}) as s:
                first = await seconds_to_agent(s, name, "first")
                # Or a path that was not changed to the second Ticket's own would go unnoticed.
                await answer(s, "rm -rf node_modules .venv", "first")
                second = await seconds_to_agent(s, name, "second")
                await answer(s, f"{project['tests']} >&2", "second")
                kept = sum(path.stat().st_size for path in (s.state_dir / "prepared").iterdir()) / 1e6
        print(f"| {name} | {kept:.0f} MB | {first:.1f} s | {second:.1f} s | {second / first:.2f} | pass |")


def large_remote(folder, files):
    remote = LoopbackGit(folder, f"of-{files}", empty=True)
    lines = ["commit refs/heads/main", "committer Bench <bench@localhost> 1700000000 +0000", "data 0"]
    for number in range(files):
        text = "".join(f"line {line} of file {number}\n" for line in range(20))
        lines += [f"M 644 inline d{number // 100}/f{number % 100}", f"data {len(text)}", text]
    remote.git("fast-import", "--quiet", stdin="\n".join(lines))
    return remote


async def checkpoint_seconds(rig, script):
    """The median, and the last one's snapshot."""
    times, made = [], []

    async def keep(snapshot):
        made.append(snapshot)

    for _ in range(SAMPLES):
        await rig.text(script)
        began = time.monotonic()
        await rig.executor.checkpoint("t1", keep)
        times.append(time.monotonic() - began)
    return statistics.median(times), made[-1]


def status_seconds(work):
    began = time.monotonic()
    subprocess.run(
        ["git", "--no-optional-locks", "status", "--porcelain"], cwd=work, capture_output=True, check=True
    )
    return time.monotonic() - began


async def checkpoint(_options):
    print(f"\nA checkpoint, confined if this host can, p50 of {SAMPLES}.\n")
    print(
        "| Files | Changed | Making it | `git status` | Its bundle | Reading its diff |\n|---|---|---|---|---|---|"
    )
    one = "echo $$ >> d0/f0"
    many = f"for d in $(seq 0 {CHANGED_FILES // 100 - 1}); do for f in d$d/*; do echo $$ >> $f; done; done"
    for files, scripts in ((100, [one]), (FILES, [one, many])):
        with tempfile.TemporaryDirectory(prefix="threadwork-bench-") as folder:
            remote = await asyncio.to_thread(large_remote, Path(folder), files)
            rig = Rig(Path(folder, "state"), repo=str(remote.path))
            try:
                for script in scripts:
                    seconds, made = await checkpoint_seconds(rig, script)
                    status = statistics.median(status_seconds(rig.work) for _ in range(SAMPLES))
                    figures = f"{seconds:.2f} s | {status:.2f} s | {len(made.bundle) / 1e3:.1f} kB"
                    reading = reading_seconds(Path(folder), made) * 1000
                    print(f"| {files:,} | {made.of_turn.tally.files:,} | {figures} | {reading:.0f} ms |")
            finally:
                await rig.executor.close()


def reading_seconds(folder, snapshot):
    with closing(Store(f"sqlite:///{folder}/store.db")) as store:
        migrate(store)
        store.write_now(checkpoints.save, "t1", 1, snapshot)
        began = time.monotonic()
        assert store.read_now(checkpoints.changes, "t1").patch
        return time.monotonic() - began
