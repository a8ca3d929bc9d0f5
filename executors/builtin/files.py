"""The file tools. They run in the worker, unconfined, so each checks that its path stays in the directory.

Tools run one at a time and a command's processes die with it, so nothing swaps a link in after the check.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from executors.trees import finish
from schemas.masking import Masker
from schemas.ports import Tool, ToolRefused

MAX_FILE_BYTES = 4 * 2**20
NOTE_CHARS = 100  # kept free for saying where to read on


class PathArguments(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    path: str
    """Relative to your working directory."""


class ListArguments(PathArguments):
    path: str = "."


class ReadArguments(PathArguments):
    line: Annotated[int, Field(ge=1)] = 1
    """The first line to show."""


class WriteArguments(PathArguments):
    content: str


class EditArguments(PathArguments):
    old: Annotated[str, Field(min_length=1)]
    """Text that occurs exactly once in the file."""
    new: str


class FileTools:
    def __init__(self, work: Path, room: int, mask: Masker) -> None:
        self._work, self._room, self._mask = work, room, mask

    def tools(self) -> list[Tool]:
        return [
            Tool(name, description, arguments, partial(self._call, do))
            for name, description, arguments, do in (
                ("read", "Read a text file.", ReadArguments, self._read),
                ("write", "Create or replace a file, and the folders above it.", WriteArguments, _write),
                ("edit", "Replace one piece of a text file.", EditArguments, _edit),
                ("list", "List a folder. Folders end in a slash.", ListArguments, _list),
            )
        ]

    async def _call(self, do: Callable[[Path, Any], str], arguments: PathArguments) -> str:
        work = asyncio.to_thread(lambda: do(self._inside(arguments.path), arguments))
        try:
            return await finish(asyncio.create_task(work))  # so that no write lands after the turn
        except UnicodeError:
            raise ToolRefused(f"{arguments.path} is not UTF-8 text. Use `shell` on it.") from None
        except OSError as error:
            raise ToolRefused(f"{arguments.path}: {error.strerror}.") from None

    def _inside(self, name: str) -> Path:
        try:
            path = (self._work / name).resolve()
            # At a loop of links `resolve` can give up and leave later links in, which a second one shows.
            inside = path.is_relative_to(self._work) and path.resolve() == path
        except (RuntimeError, ValueError):
            inside = False
        if not inside:
            raise ToolRefused(f"{name} is not inside your working directory, {self._work}.")
        if path.exists() and not (path.is_file() or path.is_dir()):  # opening a pipe would wait for ever
            raise ToolRefused(f"{name} is neither a file nor a folder.")
        return path

    def _read(self, path: Path, arguments: ReadArguments) -> str:
        lines = text_of(path).split("\n")
        text, room = "\n".join(lines[arguments.line - 1 :]), self._room - NOTE_CHARS
        if len(text) <= room:
            return text or "[Nothing there.]"
        shown, whole_lines, _ = text[:room].rpartition("\n")
        if not whole_lines:
            start = self._mask.before_cut(text[:room])
            return f"{start}\n[Line {arguments.line} goes on. Use `shell` for the rest of it.]"
        following = arguments.line + shown.count("\n") + 1
        return f"{shown}\n[Read on from line {following} of {len(lines)}.]"


def _write(path: Path, arguments: WriteArguments) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(arguments.content.encode())
    return "Written."


def _edit(path: Path, arguments: EditArguments) -> str:
    text = text_of(path)
    if (count := text.count(arguments.old)) != 1:
        raise ToolRefused(f"`old` occurs {count} times. Read the file, and give text that occurs once.")
    path.write_bytes(text.replace(arguments.old, arguments.new).encode())
    return "Edited."


def _list(path: Path, _: ListArguments) -> str:
    names = sorted(entry.name + "/" * (not entry.is_symlink() and entry.is_dir()) for entry in path.iterdir())
    return "\n".join(names).encode(errors="replace").decode() or "[Empty.]"  # a name may be any bytes


def text_of(path: Path) -> str:
    """Line endings stay as they are."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ToolRefused(f"That file is larger than {MAX_FILE_BYTES >> 20} MiB. Use `shell` on it.")
    return path.read_bytes().decode()
