"""Works out which of the host's files a sandbox shows, as bubblewrap's arguments."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from executors.confinement.programs import walk

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# Not all of /etc: it holds keys and registry tokens, which a worker that runs as root can read.
_ETC = (
    *("passwd", "group", "hosts", "nsswitch.conf", "protocols", "services", "localtime", "os-release"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
    *("ld.so.cache", "alternatives", "mime.types", "fonts", "java*"),
)


@dataclass(frozen=True)
class Private:
    """What no sandbox shows. All are real paths."""

    state_dir: Path
    files: frozenset[Path]
    # Each file's whole folder is hidden: a cover on one file falls off when an editor replaces that file.
    folders: frozenset[Path]


def view(private: Private, found: Iterable[Path], named: Iterable[Path]) -> list[str]:
    """`found` is guesswork, and never opens a private folder. `named` is the config's `mounts`."""
    links: set[Path] = set()
    shown: set[Path] = set()

    def real_paths(paths: Iterable[Path]) -> Iterator[Path]:
        for path in dict.fromkeys(paths):
            passed, real = walk(path)
            if os.path.exists(real) and not any(_within(p, private.state_dir) for p in (*passed, real)):
                links.update(passed)
                yield real

    hidden = private.folders | {private.state_dir}
    shown.update(real_paths(_system()))
    shown.update(path for path in real_paths(found) if not any(_within(folder, path) for folder in hidden))
    for path in real_paths(named):
        shown.update(
            (entry for entry in path.iterdir() if not entry.is_symlink()) if path in hidden else [path]
        )
    shown -= hidden | private.files

    arguments: list[str] = []
    layers: list[tuple[Path, bool]] = []  # what is mounted so far, and whether it shows the host's files
    for path in sorted(shown | hidden | links, key=lambda path: path.parts):
        while layers and not _within(path, layers[-1][0]):
            layers.pop()
        visible = bool(layers) and layers[-1][1]
        if path in hidden:
            if visible and path.is_dir():
                arguments += ("--tmpfs", str(path))
                layers.append((path, False))
        elif not visible and path in links:
            arguments += ("--symlink", os.readlink(path), str(path))
        elif not visible:
            arguments += ("--ro-bind", str(path), str(path))
            layers.append((path, True))
    return arguments


@cache
def _system() -> tuple[Path, ...]:
    return tuple(map(Path, (*_SYSTEM, *(path for name in _ETC for path in glob.glob(f"/etc/{name}")))))


def _within(path: Path, folder: Path) -> bool:
    """`is_relative_to`, at a small part of its cost: this runs a thousand times for each launch."""
    return path.parts[: len(folder.parts)] == folder.parts
