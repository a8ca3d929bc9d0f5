"""`send_file`: posts a file that an agent names, without leaving its Ticket's directory."""

import asyncio
import os
import stat
import uuid
from pathlib import Path

from activities.tools.arguments import FileArguments
from activities.tools.link import TicketLink
from schemas.base import headline
from schemas.ports import ToolRefused
from schemas.signals import Post
from schemas.write import File
from store import blobs

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_FILES = 10  # in one turn


class Files:
    def __init__(self, link: TicketLink) -> None:
        self._link = link
        self._sent = 0

    async def send(self, directory: Path, arguments: FileArguments) -> str:
        link = self._link
        content = await asyncio.to_thread(read_inside, directory, arguments.path)
        if any(secret.encode() in content for secret in link.deployment.mask.secrets):
            raise ToolRefused("The file contains a configured secret. Remove it, and send the file again.")
        if self._sent >= MAX_FILES:
            raise ToolRefused(f"One turn may send {MAX_FILES} files. Put the rest in an archive, next turn.")
        self._sent += 1
        name = headline(link.deployment.mask(Path(arguments.path).name), 100)
        file = File(name=name, blob=await link.store.write(blobs.put, content, link.request.ticket_id))
        await link.post(
            Post(assignment=link.request.number, id=uuid.uuid4().hex, text=arguments.text, file=file)
        )
        return "Queued for posting."


def read_inside(directory: Path, name: str) -> bytes:
    try:
        root = directory.parent.resolve() / directory.name
        parts = (root / name).resolve().relative_to(root).parts
        with open(_open_beneath(root, parts), "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (ValueError, RuntimeError):
        raise ToolRefused(f"{name} is outside your working directory. Copy it there first.") from None
    except OSError as error:
        raise ToolRefused(f"Cannot read {name}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise ToolRefused(
            f"{name} is larger than {MAX_FILE_BYTES // 2**20} MiB. Compress it, or send a part."
        )
    return content


def _open_beneath(root: Path, parts: tuple[str, ...]) -> int:
    """One step at a time and following no link, as the agent could swap one in after the path was resolved."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    descriptor = os.open(root, flags)
    for part in parts:
        parent = descriptor
        try:
            descriptor = os.open(part, flags, dir_fd=parent)
        finally:
            os.close(parent)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise ToolRefused("That is not an ordinary file. Put a folder in an archive first.")
    return descriptor
