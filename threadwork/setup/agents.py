"""The part of `init` that finds an agent."""

import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

import typer
import yaml
from pydantic import ValidationError

from schemas.settings.models import ModelSettings
from schemas.settings.reach import KeySettings, host_pattern
from threadwork.errors import UserError
from threadwork.setup.draft import Draft, quoted
from threadwork.setup.presets import PRESETS, Preset

SHELL = "sh"
MODEL_KEY = "MODEL_KEY"

_REFRESH_TOKEN = re.compile(rb'"refresh(_token|Token)?"\s*:\s*"[^"]')


def add_agent(draft: Draft, name: str | None, model: str | None, base_url: str | None) -> None:
    if name and model:
        raise UserError("--agent and --model each choose the agent; give one of them.")
    if base_url and not model:
        raise UserError("--base-url is a model's server; give --model too.")
    if model:
        keys = _builtin(draft, model, base_url)
    elif (name := name or _choose(draft)) == SHELL:
        keys = ["executor: command", "command: [sh]  # runs each request as a shell command"]
    else:
        keys = _acp(draft, name)
    draft.lines += ["", "agents:  # the first is the default", "  main:", *(f"    {key}" for key in keys)]


def _choose(draft: Draft) -> str:
    found = [name for name, preset in PRESETS.items() if shutil.which(preset.command[0])]
    for name, preset in PRESETS.items():
        if name not in found and shutil.which(name):
            print(f"{name} is installed, but needs its adapter: {_install(preset)}.")
    if not draft.can_ask:
        if not found:
            raise UserError(
                f"No coding agent is installed. Install one ({', '.join(PRESETS)}), give --model for the "
                f"builtin one, or try Threadwork with --agent {SHELL}, which runs requests as shell commands."
            )
        print(f"Found {', '.join(found)}; using {found[0]}.")
        return found[0]
    print(f"Coding agents found: {', '.join(found) or 'none'}. `{SHELL}` runs requests as shell commands.")
    choices = [*found, SHELL]
    while (name := typer.prompt(f"Agent ({', '.join(choices)})", choices[0])) not in choices:
        print("That is not one of them. For the builtin agent, run this again with --model.")
    return str(name)


def _install(preset: Preset) -> str:
    return f"run `npm install -g {preset.package}`"


def _acp(draft: Draft, name: str) -> list[str]:
    if (preset := PRESETS.get(name)) is None:
        raise UserError(f"{name!r} is not a known agent; give one of {', '.join(PRESETS)} or {SHELL}.")
    if not shutil.which(preset.command[0]):
        raise UserError(f"`{preset.command[0]}` is not on the PATH; {_install(preset)}.")
    hidden: dict[str, str] = {}
    key = next((variable for variable in preset.keys if draft.variable(variable)), None)
    files = [] if key else _login_files(draft, preset)
    if not (key or files):
        draft.steps.append(
            f"Log {name} in: put {' or '.join(preset.keys)} in {draft.env_file}, and uncomment agents.main.keys"
            f"{', with the name that you chose' if len(preset.keys) > 1 else ''}. "
            f"{preset.key_hint}".strip()
        )
    if preset.settings_file and Path(preset.settings_file).expanduser().is_file():
        files.append(preset.settings_file)
    elif preset.settings_file:
        draft.steps.append(
            f"Choose {name}'s model, then list {preset.settings_file} in agents.main.homeFiles."
        )
    if name == "opencode":  # it opens a port of its own, through which any local process could drive it
        password = "OPENCODE_SERVER_PASSWORD"
        hidden[password] = draft.variable(password) or secrets.token_urlsafe(24)
    keys = ["executor: acp", f"command: {quoted(preset.command)}"]
    keys += [f"homeFiles: {quoted(files)}  # copied for each Ticket"] if files else []
    keys += [f"sessionMode: {preset.session_mode}"] if preset.session_mode else []
    if key:
        keys += [*_keys(draft, preset, key), _egress(draft)]
    else:
        keys += [f"# {line}" for line in _keys(draft, preset, next(iter(preset.keys)))]
        keys.append("# egress: []  # the only hosts that it reaches: its model's, your package registries'")
    env = [f"  {variable}: {draft.secret(variable, value)}" for variable, value in hidden.items()]
    for variable, (value, why) in preset.variables.items():
        env.append(f"  {variable}: {{value: {quoted(value)}, secret: false}}  # {why}")
    return [*keys, "env:", *env] if env else keys


def _keys(draft: Draft, preset: Preset, name: str) -> list[str]:
    """A key for its owner's own gateway must not go to the provider."""
    url, url_variable = preset.keys[name]
    url = draft.variable(url_variable) or _setting(preset, url_variable) or url
    value = draft.secret(name, given) if (given := draft.variable(name)) else quoted(f"${{{name}}}")
    try:
        KeySettings.model_validate({"value": given or name, "url": url, "urlVariable": url_variable})
    except ValidationError as error:
        problem = error.errors()[0]
        wrong = name if problem["loc"] == ("value",) else url_variable
        raise UserError(f"{wrong}: {problem['msg'].removeprefix('Value error, ')}.") from None
    return [
        "keys:  # the agent gets a placeholder, and the worker adds the key to its requests",
        f"  {name}: {{value: {value}, url: {quoted(url)}, urlVariable: {url_variable}}}",
    ]


def _setting(preset: Preset, name: str) -> str | None:
    with suppress(OSError, UnicodeError, yaml.YAMLError, LookupError, TypeError):
        return str(yaml.safe_load(Path(preset.settings_file).expanduser().read_text("utf-8"))[name])
    return None


def _egress(draft: Draft) -> str:
    why = "# the only hosts that it reaches, beside its model"
    question = "Let the agent reach only its model, and hosts that you list?"
    if not (draft.can_ask and typer.confirm(question, default=True)):
        draft.steps.append(
            "The agent can send what it reads to any public host. agents.main.egress limits that."
        )
        return f"# egress: []  {why}"
    question = "Which hosts? List those that your builds download packages from"
    hosts = typer.prompt(question, default="", show_default=False, value_proc=_hosts)
    draft.steps.append(
        "`threadwork log` names each host that the agent is refused; add it to agents.main.egress."
    )
    return f"egress: {quoted(hosts)}  {why}"


def _hosts(typed: str) -> list[str]:
    try:
        return [host_pattern(host) for host in typed.replace(",", " ").split()]
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None  # which asks again


def _login_files(draft: Draft, preset: Preset) -> list[str]:
    paths = {name: Path(name).expanduser() for name in preset.login_files}
    if not all(path.is_file() for path in paths.values()):
        return []
    for name, path in paths.items():
        if preset.refreshes_once and _REFRESH_TOKEN.search(path.read_bytes()):
            print(f"{name} is not used: its refresh token works once, so a copy would log you out.")
            return []
    return list(paths)


def _builtin(draft: Draft, model: str, base_url: str | None) -> list[str]:
    key = draft.variable(MODEL_KEY)
    if not (key or base_url):
        if not draft.can_ask:
            raise UserError(f"The model needs a key; export {MODEL_KEY}, or give --base-url.")
        key = typer.prompt("The model's API key", hide_input=True).strip()
    try:
        ModelSettings.model_validate({"model": model, "baseUrl": base_url, "apiKey": key})
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("baseUrl",):
            raise UserError("--base-url is not a URL; write it like http://localhost:11434/v1.") from None
        raise UserError(f"{problem['msg'].removeprefix('Value error, ')}.") from None
    keys = ["executor: builtin", f"model: {quoted(model)}"]
    keys += [f"baseUrl: {quoted(base_url)}"] if base_url else []
    return keys + ([f"apiKey: {draft.secret(MODEL_KEY, key)}"] if key else [])
