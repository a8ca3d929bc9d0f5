"""What a terminal shows while a command waits for its reply. It is slow to import."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from schemas.base import headline
from schemas.phrases.render import render
from schemas.step_words import phrase_of, plan_phrase
from schemas.transcript import STREAMS, Step
from threadwork.inert import inert


class Waiting:
    """A step that is done stays on the screen. What is going on is one line, which goes away."""

    def __init__(self, display: Progress) -> None:
        self._display, self._task = display, display.add_task("Sending", total=None)

    def now(self, text: str) -> None:
        self._display.update(self._task, description=inert(text))

    def step(self, step: Step) -> None:
        if step.kind in STREAMS:  # these words may be the reply, which is printed once
            if lines := step.text.strip().splitlines():
                self.now(headline(lines[-1]))
        elif step.kind == "plan":
            self._keep(render(plan_phrase(step.plan)))
        elif step.state == "running":
            self.now(render(phrase_of(step)))
        elif step.kind != "gap":
            self._keep(render(phrase_of(step)))
            self.now("Working")

    def _keep(self, line: str) -> None:
        self._display.console.out(inert(" ".join(line.split())), style="dim", highlight=False)


@contextmanager
def waiting() -> Iterator[Waiting]:
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        yield Waiting(display)
