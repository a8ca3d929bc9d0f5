"""The commands that set up: init, doctor, check-upgrade and schema."""

from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from threadwork.cli.findings import show_findings
from threadwork.cli.options import ConfigOption
from threadwork.cli.output import JsonOption, inert, print_json


def register(app: typer.Typer) -> None:
    app.command("init", cls=_InitCommand, help=init.__doc__)(lambda: None)
    for command in (doctor, check_upgrade, schema):
        app.command()(command)


class _InitCommand(TyperCommand):
    """Each Source kind adds flags. They are looked for only when this is the command that was called."""

    def make_context(self, *args: Any, **kwargs: Any) -> Any:
        from threadwork.setup.steps import registered_steps, with_flags

        whole = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
        whole.command("init")(with_flags(init, registered_steps()))
        return typer.main.get_command(whole).make_context(*args, **kwargs)


def init(
    run_steps: Callable[[Any], None],
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="opencode, claude, codex, gemini, goose or sh. By default one that is installed.",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="KIND:NAME", help="Use the builtin agent. Its key is $MODEL_KEY.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="That model's server.")] = None,
    config: ConfigOption = None,
) -> None:
    """Write a first config. On a terminal it asks for what the flags leave open."""
    from threadwork.setup import agents
    from threadwork.setup.draft import Draft

    draft = Draft(config)
    agents.add_agent(draft, agent, model, base_url)
    run_steps(draft)
    written = draft.write()
    option = f" --config {draft.path}" if config else ""
    trial = "mention the bot" if draft.channels else f"run `threadwork ask{option} 'echo hello'`"
    draft.steps.append(f"Run `threadwork dev{option}`, then {trial}.")
    draft.steps.append(f"If nothing answers, `threadwork doctor{option}` says why.")
    print(f"Wrote {' and '.join(map(str, written))}. Next:")
    for number, step in enumerate(draft.steps, 1):
        print(f"  {number}. {inert(step)}")


def doctor(
    prepare: Annotated[
        bool, typer.Option("--prepare", help="Also run each `prepare`, which may take minutes.")
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check everything, and name each fix."""
    from threadwork.doctor.run import examine

    show_findings(examine(config, prepare), as_json, "No check failed.")


def check_upgrade(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check that this release can take over from the one that is running. It changes nothing."""
    from collections.abc import AsyncIterator

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from schemas.finding import Finding
    from threadwork import upgrade_check
    from threadwork.telemetry.core import set_up_core

    async def findings() -> AsyncIterator[Finding]:
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task("Replaying open workflows", total=None)
            checks = upgrade_check.check_upgrade(
                config, lambda done, total: bar.update(task, completed=done, total=total)
            )
            found = [finding async for finding in checks]
        for finding in found:  # only now, or the bar would be drawn over them
            yield finding

    set_up_core("check-upgrade")  # so that the core's own lines about a failed replay go to the silenced log
    show_findings(findings(), as_json, "The upgrade is safe.")


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from threadwork.config.schema import config_schema

    print_json(config_schema())
