"""The real opencode, configured to talk to the loopback model and nothing else."""

import json
import secrets

from tests.agents.install import PLATFORM, node_modules
from tests.loopback.model import Call

VERSION = "1.19.5"
REPORT_TOOL = "threadwork_report"
DISABLED = (
    "AUTOUPDATE",
    "CLAUDE_CODE",
    "DEFAULT_PLUGINS",
    "EXTERNAL_SKILLS",
    "LSP_DOWNLOAD",
    "MODELS_FETCH",
    "PROJECT_CONFIG",
)


def binary():
    """With install scripts off there is no launcher, so the platform's own binary is run directly."""
    return node_modules("opencode", "opencode-ai", VERSION) / f"opencode-{PLATFORM}" / "bin" / "opencode"


def agent_settings(model):
    config = {
        "autoupdate": False,
        "share": "disabled",
        "enabled_providers": ["local"],
        "model": f"local/{model.NAME}",
        "small_model": f"local/{model.NAME}",
        "permission": {"edit": "ask", "bash": "ask", "webfetch": "deny"},
        "provider": {
            "local": {
                "npm": "@ai-sdk/openai-compatible",
                "models": {model.NAME: {"tool_call": True}},
                "options": {"baseURL": model.base_url, "apiKey": model.API_KEY},
            }
        },
    }
    env = {f"OPENCODE_DISABLE_{feature}": "1" for feature in DISABLED} | {
        "OPENCODE_PURE": "1",
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_SERVER_PASSWORD": secrets.token_hex(),  # else its HTTP port serves any local caller
        "npm_config_offline": "true",
    }
    return {"executor": "acp", "command": [str(binary()), "acp"], "env": env}


def read_and_edit(path, old, new):
    return Call("read", {"filePath": path}), Call(
        "edit", {"filePath": path, "oldString": old, "newString": new}
    )


def shell(command, description):
    return Call("bash", {"command": command, "description": description})
