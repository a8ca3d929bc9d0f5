"""Stops that were given on this host while Temporal could not take them. Each is an empty file."""

from pathlib import Path

from executors import marks
from executors.directory import TicketDirectory, tickets_folder


class KeptStops:
    def __init__(self, state_dir: Path) -> None:
        self._folder, self._tickets = state_dir / "stops", tickets_folder(state_dir)

    def open(self) -> None:
        """A worker does this as it starts, since a full disk has no room for a new folder."""
        self._folder.mkdir(exist_ok=True)

    def is_open(self) -> bool:
        return self._folder.is_dir()

    def with_directory(self, prefix: str) -> list[str]:
        return [path.name for path in self._tickets.glob("*") if path.name.startswith(prefix)]

    def stop(self, ticket_id: str) -> None:
        """Returns once the Ticket's processes are dead. They are killed even if the stop cannot be kept."""
        directory = TicketDirectory(self._tickets, ticket_id)
        try:
            self._keep(directory, self._folder / ticket_id)
        finally:
            directory.revoke_claim()
            marks.kill_family(marks.family_of(directory.root), spare=None, live=())

    def _keep(self, directory: TicketDirectory, file: Path) -> None:
        try:
            file.touch()
        except OSError:  # not even an empty file fits
            directory.move_claim(file)

    def all(self) -> list[str]:
        return [path.name for path in self._folder.glob("t*")]

    def has(self, ticket_id: str) -> bool:
        return (self._folder / ticket_id).exists()

    def forget(self, ticket_id: str) -> None:
        (self._folder / ticket_id).unlink(missing_ok=True)
