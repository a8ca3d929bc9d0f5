"""One process beside each worker, which kills the worker's trees when the worker dies, however it dies.

It reads `+MARK` and `-MARK` lines from a pipe that only the worker holds. The kernel closes that pipe.
"""

import subprocess
import sys
from pathlib import Path

from executors.marks import kill_trees


class Janitor:
    """The worker's end of the pipe."""

    def __init__(self) -> None:
        self.marks: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, mark: int) -> None:
        self.marks.add(mark)
        if not self._tell(f"+{mark}\n"):
            self._start()

    def forget(self, mark: int) -> None:
        self.marks.discard(mark)
        self._tell(f"-{mark}\n")

    def close(self) -> None:
        """Blocks until the janitor has killed what it still watches, and has gone."""
        process, self._process = self._process, None
        if process:
            process.communicate()

    def _tell(self, lines: str) -> bool:
        if not (self._process and self._process.stdin):
            return False
        try:
            self._process.stdin.write(lines.encode())
        except BrokenPipeError:
            return False
        return True

    def _start(self) -> None:
        self.close()
        self._process = subprocess.Popen(
            [sys.executable, "-m", "executors.janitor"],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # a signal to the worker's group must not take the janitor too
        )
        self._tell("".join(f"+{mark}\n" for mark in self.marks))


def main() -> None:
    marks: set[int] = set()
    for line in sys.stdin:
        (marks.add if line[0] == "+" else marks.discard)(int(line[1:]))
    kill_trees(marks)


if __name__ == "__main__":
    main()
