"""Finds what programs need of the host's files, from the usual layouts of installed software."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

MAX_LINKS = 40
MAX_INTERPRETERS = 4
SHEBANG_BYTES = 512

# A prefix is never shown whole, because ~/.cargo and its like keep credentials beside `bin`.
_PREFIX_PARTS = frozenset(
    {"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"}
    | {"shims", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d"}  # version managers
    | {"Cellar", "opt"}  # Homebrew
)
_GO_PARTS = frozenset({"pkg", "src", "go.env", "VERSION"})


def walk(path: Path) -> tuple[list[Path], Path]:
    """The links that are followed on the way to an absolute path, and where it really is."""
    links: list[Path] = []
    here, ahead = "/", list(reversed(path.parts[1:]))
    while ahead:
        here = os.path.normpath(os.path.join(here, ahead.pop()))
        if len(links) < MAX_LINKS and os.path.islink(here):
            links.append(Path(here))
            ahead += reversed(Path(os.readlink(here)).parts)
            here = os.path.dirname(here)
    return links, Path(here)


class Programs:
    """Nothing in `untrusted` is read or followed: agents write there, and could choose what they are shown."""

    def __init__(self, search_path: Sequence[str], untrusted: Path) -> None:
        self._untrusted = untrusted
        self._folders = [p for p in map(Path, dict.fromkeys(search_path)) if self._trusted(p)]

    def on_path(self) -> Iterator[Path]:
        for folder in self._folders:
            yield folder
            yield from self._around(folder)

    def of_command(self, argv: Sequence[str], depth: int = 0) -> Iterator[Path]:
        """The program, and the files that its arguments name by absolute path, such as a script."""
        program = argv[0] if "/" in argv[0] else self._which(argv[0])
        for file in (Path(word) for word in (program, *argv[1:]) if word.startswith("/")):
            if os.path.isfile(file) and self._trusted(file):
                yield file
                links, real = walk(file)
                for each in (*(link for link in links if link.is_file()), real):
                    yield from self._around(each.parent)
                yield from _package_of(real)
                if depth < MAX_INTERPRETERS and (interpreter := _interpreter(real)):
                    yield from self.of_command(interpreter, depth + 1)

    def _which(self, name: str) -> str:
        return shutil.which(name, path=os.pathsep.join(map(str, self._folders))) or ""

    def _trusted(self, path: Path) -> bool:
        if not path.is_absolute():
            return False
        links, real = walk(path)
        return not any(each.is_relative_to(self._untrusted) for each in (*links, real))

    def _around(self, folder: Path) -> Iterator[Path]:
        """The installation to which a folder of programs belongs."""
        if "node_modules" in folder.parts:
            yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
        elif folder.name in ("bin", "sbin", "shims", "libexec") and str(folder.parent) not in ("/", "/usr"):
            prefix = folder.parent
            with suppress(OSError):
                names = set(os.listdir(prefix))
                wanted = _PREFIX_PARTS | _GO_PARTS if "go.env" in names else _PREFIX_PARTS
                if prefix.name == ".local":
                    wanted -= {"share"}  # every application's data, logins included
                elif prefix == Path.home():
                    wanted = frozenset({folder.name})
                yield from (prefix / name for name in sorted(names & wanted))
                if "pyvenv.cfg" in names:
                    yield from self._base_of(prefix)

    def _base_of(self, venv: Path) -> Iterator[Path]:
        for line in (venv / "pyvenv.cfg").read_text().splitlines():
            key, _, value = map(str.strip, line.partition("="))
            if key == "home" and self._trusted(home := Path(value)) and home.parent != venv:
                yield from self._around(home)


def _package_of(script: Path) -> Iterator[Path]:
    """A Node program that runs from its checkout, as in `agent/dist/index.js`."""
    if script.suffix in (".js", ".mjs", ".cjs", ".ts"):
        for folder in script.parents[:2]:
            if (folder / "package.json").is_file():
                yield from (folder, folder / "package.json", folder / "node_modules", script.parent)


def _interpreter(script: Path) -> list[str]:
    with suppress(OSError), script.open("rb") as file:
        line = file.readline(SHEBANG_BYTES)
        if line.startswith(b"#!") and (words := os.fsdecode(line[2:]).split()):
            if Path(words[0]).name != "env":
                return words
            return [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return []
