"""`threadwork serve`: checks what can be checked, and then this process becomes the supervisor."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from schemas.deployment import Deployment
from schemas.settings.temporal import UI_VARIABLE
from threadwork.dev.preflight import free_listeners, sole_use_of
from threadwork.dev.temporal_cli import find_temporal_cli
from threadwork.dev.temporal_server import embedded_command, server_settings_of
from threadwork.errors import UserError
from threadwork.storage import open_store

# Less idle memory. A variable of the operator's own comes before these.
TEMPORAL_VARIABLES = {"GOGC": "50"}  # Go lets its heap double between collections
ROLES_VARIABLES = {"MALLOC_ARENA_MAX": "2"}  # glibc keeps free memory apart for each thread


def require_agents(deployment: Deployment) -> Path:
    """The config's path."""
    if deployment.config_path is None or "agents" not in deployment.settings.model_fields_set:
        raise UserError(
            "No agent is configured, and a server does not run the default one, which takes each request "
            "as a shell command. Run `threadwork init`, or name your config with --config."
        )
    return deployment.config_path


def launch(deployment: Deployment, ui_port: int | None) -> NoReturn:
    config, settings = require_agents(deployment), server_settings_of(deployment)
    with sole_use_of(deployment.state_dir) as lock:
        server, ui, api = free_listeners(deployment.settings, ui_port)
        open_store(deployment).close()  # migrated here, so that no process that stays has loaded Alembic
        temporal = embedded_command(find_temporal_cli(), deployment, settings, server, ui)
        temporal += ["--log-format", "text" if sys.stdout.isatty() else "json"]
        # Without -P, a worker.py or a store/ in the working directory would be imported in place of ours.
        roles = [sys.executable, "-P", "-m", "threadwork.server.roles", str(config)]
        variables = ROLES_VARIABLES | {UI_VARIABLE: ui.url}
        plan = {
            "parts": [
                {"name": "Temporal", "command": temporal, "env": TEMPORAL_VARIABLES, "quiet": True},
                {"name": "Threadwork", "command": roles, "env": variables, "quiet": False},
            ],
            "lock": lock,
            "drainSeconds": deployment.settings.temporal.drain_seconds,
            "ready": f"ready: API and panel {api.url}, Temporal UI {ui.url}, state in {deployment.state_dir}",
        }
        os.set_inheritable(lock, True)
        supervisor = str(Path(__file__).with_name("supervisor.py"))
        os.execv(sys.executable, [sys.executable, "-I", "-S", supervisor, json.dumps(plan)])
