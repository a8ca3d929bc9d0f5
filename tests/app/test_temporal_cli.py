"""Fetching the CLI, with a script in place of micromamba so that nothing is downloaded."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from threadwork.dev.temporal_cli import find_temporal_cli
from threadwork.errors import UserError

MICROMAMBA = f"""#!{sys.executable}
import pathlib, sys
folder = pathlib.Path(sys.argv[sys.argv.index("--prefix") + 1], "bin")
folder.mkdir(parents=True)
(folder / "temporal").write_text("fetched")
with open(sys.argv[0] + ".calls", "a") as calls:
    calls.write("x")
"""


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name in ("PATH", "HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "micromamba").write_text(MICROMAMBA)
    (tmp_path / "micromamba").chmod(0o755)


def test_it_is_fetched_once_however_many_ask_and_the_path_wins(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        [cli] = set(threads.map(lambda _: find_temporal_cli(), range(4)))
    assert cli.read_text() == "fetched" and (tmp_path / "micromamba.calls").read_text() == "x"
    (tmp_path / "temporal").touch(0o755)
    assert find_temporal_cli() == tmp_path / "temporal"


def test_a_failed_fetch_says_how_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "a-file").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "a-file"))
    with pytest.raises(UserError, match="put `temporal` on your PATH"):
        find_temporal_cli()
