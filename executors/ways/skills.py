"""The team's `skills`, which are copied to where agents look for them in a Ticket's home."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from executors.directory import TicketDirectory, move_into, remove_path
from executors.errors import TurnFailed
from executors.ways.paths import path_of
from schemas.base import headline
from schemas.deployment import Deployment
from schemas.ids import digest

MAX_SKILLS = 100
MAX_FILES = 2_000  # of all skills together, like the size
MAX_BYTES = 50 * 2**20
MAX_DESCRIPTION_CHARS = 1_024

MANIFEST = "SKILL.md"
# Claude Code looks in the second. The other presets know the first.
PLACES = (".agents/skills", ".claude/skills")

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---[ \t]*(\n|$)", re.DOTALL)


class Skill(NamedTuple):
    name: str  # its folder's
    description: str
    folder: Path  # the original
    manifest: str  # with plain line breaks and no BOM, at which some agents pass over a skill
    files: tuple[Path, ...]
    version: str  # changes with any of them


def skills_for(deployment: Deployment, agent_id: str) -> list[Skill]:
    """An agent's own replaces one of the same name. Raises TurnFailed."""
    settings = deployment.settings
    lists = {"skills": settings.skills, f"agents.{agent_id}.skills": settings.agents[agent_id].skills}
    folders = {
        folder.name: folder
        for key, entries in lists.items()
        for entry in entries
        for folder in _folders_in(path_of(deployment, entry), key)
    }
    if len(folders) > MAX_SKILLS:
        raise TurnFailed(f"An agent can have {MAX_SKILLS} skills. List fewer in `skills`.")
    skills = [_read(folder) for folder in folders.values()]
    files = [file for skill in skills for file in skill.files]
    if len(files) > MAX_FILES or sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise TurnFailed(
            f"An agent's skills can have {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB. Move the rest to `mounts`."
        )
    return skills


def _folders_in(path: Path, key: str) -> list[Path]:
    found = [path] if (path / MANIFEST).is_file() else sorted(it.parent for it in path.glob(f"*/{MANIFEST}"))
    if not found:
        raise TurnFailed(f"There is no {MANIFEST} in `{path}` or its folders. Add one, or correct `{key}`.")
    return found


def _read(folder: Path) -> Skill:
    about, text = None, ""
    with suppress(UnicodeError, yaml.YAMLError):
        text = (folder / MANIFEST).read_text("utf-8-sig")
        about = (match := _FRONT_MATTER.match(text)) and yaml.safe_load(match[1])
    if not (isinstance(about, dict) and about.get("name") and about.get("description")):
        raise TurnFailed(
            f"`{folder / MANIFEST}` must be UTF-8, and begin with YAML between two `---` lines that has its "
            "`name` and `description`. Put a description that has a colon in quotes."
        )
    description = headline(str(about["description"]), MAX_DESCRIPTION_CHARS)
    files = tuple(sorted(_files_in(folder)))
    states = [(str(file), (status := file.stat()).st_mtime_ns, status.st_size) for file in files]
    return Skill(folder.name, description, folder, text, files, digest(json.dumps([text, states])))


def _files_in(folder: Path) -> Iterator[Path]:
    """Not what a link leads to outside it: a skill may be a stranger's, and the worker can read the config."""
    real = folder.resolve()
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if path.is_file() and path.resolve().is_relative_to(real))


def versions_of(skills: Sequence[Skill]) -> dict[str, str]:
    return {skill.name: skill.version for skill in skills}


def record_in(directory: TicketDirectory) -> Path:
    return directory.root / "skills"


def installed(directory: TicketDirectory) -> dict[str, str]:
    """As `versions_of` gave them."""
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(record_in(directory).read_text()))
    return {}


def install(directory: TicketDirectory, skills: Sequence[Skill]) -> None:
    """No process of the Ticket may be alive, since it could make a link meanwhile."""
    staged, versions = directory.root / "skill", versions_of(skills)
    for place in PLACES:
        if (directory.home / place).resolve() != directory.home / place:
            raise TurnFailed(f"The skills cannot be copied, since the agent has made `~/{place}` a link.")
        for name in installed(directory) | versions:
            remove_path(directory.home / place / name)
        for skill in skills:
            remove_path(staged)
            staged.mkdir()
            for file in skill.files:
                copy = staged / file.relative_to(skill.folder)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
            (staged / MANIFEST).unlink(missing_ok=True)
            (staged / MANIFEST).write_text(skill.manifest, "utf-8")
            move_into(directory.home, f"{place}/{skill.name}", staged)
    record_in(directory).write_text(json.dumps(versions))
