"""The Source kinds' steps in `init`. Built-in kinds and plugins register theirs in the same way.

A step is a function that takes the Draft, and then its own flags as Typer options. It calls
`draft.add_channel` if its kind is wanted.
"""

import inspect
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

from threadwork.errors import UserError

SETUP_GROUP = "threadwork.setup"

Step = Callable[..., object]


def registered_steps() -> list[Step]:
    steps = []
    for point in sorted(entry_points(group=SETUP_GROUP), key=lambda point: point.name):
        try:
            steps.append(point.load())
        except Exception as error:
            package = point.dist.name if point.dist else point.module
            raise UserError(
                f"The set-up of {point.name!r} does not load ({error!r}); repair or uninstall {package}."
            ) from error
    return steps


def flags_of(step: Step) -> list[inspect.Parameter]:
    return list(inspect.signature(step, eval_str=True).parameters.values())[1:]


def with_flags(command: Callable[..., None], steps: list[Step]) -> Callable[..., None]:
    """`command` for Typer, with the steps' flags after its own. Its first argument runs the steps."""

    def run(**given: Any) -> None:
        def run_steps(draft: object) -> None:
            for step in steps:
                step(draft, **{flag.name: given[flag.name] for flag in flags_of(step)})

        command(run_steps, **{flag.name: given[flag.name] for flag in flags_of(command)})

    flags = [flag for function in (command, *steps) for flag in flags_of(function)]
    try:
        run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    except ValueError as error:
        raise UserError(f"The Source kinds' flags for init clash ({error}); uninstall that plugin.") from None
    run.__annotations__, run.__doc__ = {flag.name: flag.annotation for flag in flags}, command.__doc__
    return run
