"""The systemd unit for this installation."""

import getpass
import math
import os
import sys
from pathlib import Path
from typing import Literal

from schemas.deployment import Deployment
from threadwork.errors import UserError
from threadwork.server.launch import require_agents
from threadwork.server.supervisor import STOP_SECONDS

Command = Literal["serve", "worker", "gateway"]

_UNIT = """\
# Save this as {folder}/{name}.service, then: {systemctl} enable --now {name}
[Unit]
Description=Threadwork ({command})
Wants=network-online.target
After=network-online.target
# It exits if its store is away when it starts, and must keep trying.
StartLimitIntervalSec=0

[Service]
Type=exec
{account}WorkingDirectory={directory}
Environment={state}
# Where its agents and their tools are found. Secrets belong in the .env beside the config.
Environment={path}
ExecStart={start}
Restart=always
RestartSec=2

# SIGTERM goes to the first process alone, so that agents can finish. The wait follows temporal.drainSeconds.
KillMode=mixed
TimeoutStopSec={stop_seconds}

# Agents share this limit, and one that is killed for it must not take the rest along.
MemoryMax=80%
OOMPolicy=continue
# For each agent's own `limits`.
Delegate=yes

# No more than this: bubblewrap needs user namespaces, and a /proc with nothing mounted over it.
NoNewPrivileges=yes

[Install]
WantedBy={target}
"""


def unit_for(deployment: Deployment, command: Command, ui_port: int | None, *, of_user: bool) -> str:
    config = require_agents(deployment)
    if ui_port and command != "serve":
        raise UserError(f"A {command} has no Temporal UI; leave out --ui-port.")
    start = [sys.executable, "-P", "-m", "threadwork", command, "--config", str(config)]
    start += ["--ui-port", str(ui_port)] if ui_port else []
    path = dict.fromkeys(folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    return _UNIT.format(
        folder="~/.config/systemd/user" if of_user else "/etc/systemd/system",
        systemctl="loginctl enable-linger; systemctl --user" if of_user else "systemctl",
        name="threadwork" if command == "serve" else f"threadwork-{command}",
        command=command,
        account="" if of_user else f"User={_literal(getpass.getuser())}\n",
        directory=_literal(str(config.parent)),
        state=_quoted(f"THREADWORK_STATE_DIR={deployment.state_dir}"),
        path=_quoted(f"PATH={os.pathsep.join(path)}"),
        start=" ".join([_quoted(start[0]), *(_quoted(word.replace("$", "$$")) for word in start[1:])]),
        stop_seconds=math.ceil(deployment.settings.temporal.drain_seconds) + 3 * STOP_SECONDS,
        target="default.target" if of_user else "multi-user.target",
    )


def _literal(text: str) -> str:
    if not text.isprintable():
        raise UserError(f"A unit cannot hold {text!r}; rename it without control characters.")
    return text.replace("%", "%%")


def _quoted(text: str) -> str:
    word = _literal(text).replace("\\", "\\\\").replace('"', '\\"')
    return word if word == text and not {" ", "'"} & set(word) else f'"{word}"'
