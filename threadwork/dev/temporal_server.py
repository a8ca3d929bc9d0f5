"""The Temporal dev server reads no file, so temporal-dev.yaml becomes its flags."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field

from schemas.deployment import Deployment
from schemas.settings.base import Section
from threadwork.config.document import read_document
from threadwork.config.validate import validate
from threadwork.dev.preflight import Listener

SHIPPED_FILE = Path(__file__).parents[2] / "temporal-dev.yaml"
DATABASE_FILE = "temporal.db"
LOG_FILE = "temporal.log"  # under `dev`


class DevServerSettings(Section):
    retention_days: int = Field(1, ge=1, le=36_500)
    """How long a closed workflow's history is kept."""
    log_level: Literal["debug", "info", "warn", "error", "never"] = "warn"
    """What the server writes to `temporal.log` in the state directory."""
    sqlite_pragmas: dict[str, str] = Field(default_factory=dict)
    """Pragmas for the server's database."""
    dynamic_config: dict[str, str] = Field(default_factory=dict)
    """Temporal's dynamic config. Write a structured value as JSON, in quotes."""


def load_server_settings(folder: Path | None = None) -> DevServerSettings:
    """The shipped file, under the one in the folder if it has one."""
    shipped, _ = validate(read_document(SHIPPED_FILE), DevServerSettings)
    if folder is None or not (path := folder / SHIPPED_FILE.name).exists():
        return shipped
    own, _ = validate(read_document(path), DevServerSettings)
    changes = {
        name: getattr(shipped, name) | value if isinstance(value, dict) else value
        for name, value in own
        if name in own.model_fields_set
    }
    return shipped.model_copy(update=changes)


def server_settings_of(deployment: Deployment) -> DevServerSettings:
    return load_server_settings(deployment.config_path.parent if deployment.config_path else Path.cwd())


def embedded_command(
    cli: Path, deployment: Deployment, settings: DevServerSettings, server: Listener, ui: Listener
) -> list[str]:
    return server_command(
        cli,
        host=server.host,
        port=server.port,
        db_file=deployment.state_dir / DATABASE_FILE,
        ui_port=ui.port,
        namespace=deployment.settings.temporal.namespace,
        settings=settings,
    )


def server_command(
    cli: Path,
    *,
    host: str,
    port: int,
    db_file: Path,
    ui_port: int | None,
    namespace: str,
    settings: DevServerSettings | None = None,
) -> list[str]:
    """With no UI port the server is headless. Retention has no flag: it is set once the server answers."""
    settings = settings or load_server_settings()
    command = [str(cli), "server", "start-dev", "--ip", host, "--port", str(port)]
    command += ["--db-filename", str(db_file), "--namespace", namespace, "--log-level", settings.log_level]
    command += ["--headless"] if ui_port is None else ["--ui-port", str(ui_port)]
    for name, value in settings.sqlite_pragmas.items():
        command += ["--sqlite-pragma", f"{name}={value}"]
    for name, value in settings.dynamic_config.items():
        command += ["--dynamic-config-value", f"{name}={_as_json(value)}"]
    return command


def _as_json(text: str) -> str:
    try:
        json.loads(text)
    except ValueError:
        return json.dumps(text)
    return text
