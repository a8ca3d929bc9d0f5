"""Which of the conversation an agent session has been shown. It is kept with the session, in the directory."""

from contextlib import suppress

from pydantic import ValidationError

from executors.directory import TicketDirectory
from schemas.context import Seen


def seen_in(directory: TicketDirectory) -> Seen:
    try:
        return Seen.model_validate_json(directory.seen.read_bytes())
    except (FileNotFoundError, ValidationError):
        return Seen()


def offer(directory: TicketDirectory, seen: Seen) -> None:
    """It counts only once the prompt has arrived, so a crash can repeat messages and never loses any."""
    directory.offered.write_text(seen.model_dump_json())


def prompt_arrived(directory: TicketDirectory) -> None:
    with suppress(FileNotFoundError):
        directory.offered.replace(directory.seen)
