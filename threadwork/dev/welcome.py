"""What `threadwork dev` prints once it is ready: sentences for a person, and one line for a script."""

import shlex
import shutil
import sys
from pathlib import Path

from gateway.http.token import find_token
from gateway.http.wire import base_url
from panel.access import sign_in_link
from schemas.deployment import Deployment

_NO_CONFIG = """\
No agent or Source is configured, so this serves the http Source with one agent, `sh`,
which runs each request as a shell command. For a real agent and a chat, run `{program} init`."""


def welcome(deployment: Deployment, api_url: str, ui_url: str) -> str:
    settings, token = deployment.settings, find_token(deployment)
    script = Path(sys.executable).with_name("threadwork")
    program = "threadwork" if shutil.which("threadwork") else shlex.quote(str(script))
    bare = not settings.model_fields_set & {"agents", "channels"}
    about = [_NO_CONFIG.format(program=program)] if bare else []
    panel = sign_in_link(base_url(settings.http), token) if token else api_url
    is_shell = next(iter(settings.agents.values())).executor == "command"
    request = "'echo hello'" if is_shell else "'Say hello'"
    if not sys.stdout.isatty():
        ready = f"ready: API {api_url}, Temporal UI {ui_url}, state in {deployment.state_dir}"
        return "\n".join([*about, f"Sign in to the panel: {panel}", ready])
    return "\n\n".join(
        [
            f"Threadwork is ready, and keeps its state in {deployment.state_dir}. Ctrl-C stops it.",
            *about,
            f"  Panel        {panel}\n  Temporal UI  {ui_url}\n  API          {api_url}",
            f"Try it from another terminal:\n\n  {program} ask {request}\n",
        ]
    )
