"""Writes the reference pages and the config's JSON Schema from their definitions. `make docs` runs it."""

import json
from pathlib import Path

import typer

from gateway.discord.slash import COMMANDS
from tests.app.config_keys import config_keys
from threadwork.cli.main import app
from threadwork.config.schema import SCHEMA_FILE, config_schema
from threadwork.setup.presets import PRESETS

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
MARKER = "<!-- `make docs` writes the rest of this page. -->\n"
SUBCOMMAND = 1


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def chat_commands():
    """Each command's name as it is typed, and its definition as a slash command."""
    for command in sorted(COMMANDS, key=lambda it: it["name"]):
        inner = [it for it in command["options"] if it["type"] == SUBCOMMAND]
        yield from [(f"{command['name']} {it['name']}", it) for it in inner] or [(command["name"], command)]


def chat_reference():
    def argument(option):
        choices = ", ".join(f"`{it['name']}`" for it in option.get("choices", ()))
        name = f"`<{option['name']}>`" if option.get("required") else f"`[{option['name']}]`"
        return f"{name} {option['description']}{f' ({choices})' if choices else ''}."

    rows = (
        (f"`/{name}`", it["description"], "<br>".join(map(argument, it["options"])))
        for name, it in chat_commands()
    )
    yield table(("Command", "Does", "Takes"), rows)


def command_line(command=None, name="threadwork"):
    # `init` has its flags only in the command that its context holds.
    context = (command or typer.main.get_command(app)).make_context(name, [], resilient_parsing=True)
    command, about = context.command, " ".join(context.command.help.split())
    records = (
        it.get_help_record(context) for it in command.params if it.name != "config" or name == "threadwork"
    )
    rows = [(f"`{form}`", meaning) for form, meaning in filter(None, records)]
    yield f"\n### `{name}`\n\n{about}\n" + (table(("Takes", "Meaning"), rows) if rows else "")
    for word, inner in getattr(command, "commands", {}).items():
        if not inner.hidden:
            yield from command_line(inner, f"{name} {word}")


def presets():
    for name, preset in PRESETS.items():
        yield f"\n### `{name}`\n\n`npm install -g {preset.package}` installs `{' '.join(preset.command)}`.\n"
        keys = ((f"`{key}`", f"`{url}`", f"`{variable}`") for key, (url, variable) in preset.keys.items())
        yield table(("Key", "`url`", "`urlVariable`"), keys)
        if files := ", ".join(f"`{it}`" for it in (*preset.login_files, preset.settings_file) if it):
            yield f"\nFiles that `init` looks for: {files}.\n"
        if variables := [(f"`{it}`", f"`{value}`", why) for it, (value, why) in preset.variables.items()]:
            yield table(("`env`", "Value", "Why"), variables)


PAGES = {
    "configuration.md": config_keys,
    "commands.md": chat_reference,
    "cli.md": command_line,
    "presets.md": presets,
}


def generated():
    """What each file should hold. A page keeps what is written above its marker."""
    files = {SCHEMA_FILE: json.dumps(config_schema(), indent=1, ensure_ascii=False) + "\n"}
    for name, parts in PAGES.items():
        written = (FOLDER / name).read_text(encoding="utf-8").partition(MARKER)[0]
        files[FOLDER / name] = written + MARKER + "".join(parts())
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
