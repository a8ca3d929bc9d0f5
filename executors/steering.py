"""Marks the messages that are given to an agent during a turn, so that its session can be searched for them."""

from collections.abc import Sequence
from contextlib import suppress

from executors.directory import TicketDirectory
from schemas.ids import digest
from schemas.turn import TurnInput

MAX_REMEMBERED = 200


def mark_of(item: TurnInput) -> str:
    return digest(item.id, item.text, length=16)


def note_steered(directory: TicketDirectory, inputs: Sequence[TurnInput]) -> None:
    """Before they are sent, so that a later turn knows what to look for, whenever this one dies."""
    directory.steered.write_text(" ".join([*_marks(directory), *map(mark_of, inputs)][-MAX_REMEMBERED:]))


def steered_before(directory: TicketDirectory, inputs: Sequence[TurnInput]) -> list[str]:
    noted = _marks(directory)
    return [mark for mark in map(mark_of, inputs) if mark in noted]


def _marks(directory: TicketDirectory) -> list[str]:
    with suppress(FileNotFoundError):
        return directory.steered.read_text().split()
    return []
