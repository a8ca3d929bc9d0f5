"""The commands that set up: init, doctor and schema."""

from typing import Annotated

import typer

from threadwork.cli.options import ConfigOption
from threadwork.cli.output import JsonOption, inert, print_json

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def register(app: typer.Typer) -> None:
    for command in (init, doctor, schema):
        app.command()(command)


def init(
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
    discord: Annotated[
        bool | None,
        typer.Option("--discord/--no-discord", help="Set up a bot. By default, if $DISCORD_TOKEN is set."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID", help="A Discord user's id or role:ID; repeatable. By default the bot's owner."
        ),
    ] = None,
    discord_api_url: Annotated[str | None, typer.Option(metavar="URL", help="For proxies and tests.")] = None,
    discord_gateway_url: Annotated[str | None, typer.Option(metavar="URL", help="Likewise.")] = None,
    config: ConfigOption = None,
) -> None:
    """Write a first config. On a terminal it asks for what the flags leave open."""
    from threadwork.setup import agents, bot
    from threadwork.setup.draft import Draft

    draft = Draft(config)
    agents.add_agent(draft, agent, model, base_url)
    urls = {"apiBaseUrl": discord_api_url, "gatewayUrl": discord_gateway_url}
    has_bot = discord is not False and bot.add_bot(draft, bool(discord or allow), allow or [], urls)
    written = draft.write()
    option = f" --config {draft.path}" if config else ""
    trial = "mention the bot" if has_bot else f"run `threadwork ask{option} 'echo hello'`"
    draft.steps.append(f"Run `threadwork dev{option}`, then {trial}.")
    draft.steps.append(f"If nothing answers, `threadwork doctor{option}` says why.")
    print(f"Wrote {' and '.join(map(str, written))}. Next:")
    for number, step in enumerate(draft.steps, 1):
        print(f"  {number}. {inert(step)}")


def doctor(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check everything, and name each fix."""
    import asyncio
    import logging

    from schemas.finding import Finding
    from threadwork.doctor.run import examine

    async def run() -> list[Finding]:
        findings = []
        async for finding in examine(config):
            findings.append(finding)
            if not as_json:
                status = typer.style(finding.status.ljust(7), fg=_COLOURS[finding.status])
                text = inert(finding.text).replace("\n", "\n" + " " * 9)
                typer.echo(f"{status}  {finding.subject}: {text}")
        return findings

    logging.disable()  # the findings say it all, and are masked
    findings = asyncio.run(run())
    failures = sum(finding.status == "failed" for finding in findings)
    if as_json:
        print_json(findings)
    else:
        print(f"\n{failures} of {len(findings)} checks failed." if failures else "\nNo check failed.")
    raise typer.Exit(1 if failures else 0)


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from threadwork.config.schema import config_schema

    print_json(config_schema())
