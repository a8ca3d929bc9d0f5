"""The real opencode, configured to talk to the loopback model and nothing else."""

import json
import platform
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "1.19.5"
TOOLS = Path(__file__).parents[2] / ".tools"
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
    """Installs it when missing. Install scripts are off, so the platform's own binary is run directly."""
    folder = TOOLS / f"opencode-{VERSION}"
    if not folder.exists():
        TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            partial = Path(scratch, "install")
            partial.mkdir()
            flags = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")
            subprocess.run(
                ["npm", "install", "--prefix", partial, *flags, f"opencode-ai@{VERSION}"], check=True
            )
            partial.rename(folder)
    cpu = "x64" if platform.machine() == "x86_64" else "arm64"
    return folder / "node_modules" / f"opencode-{sys.platform}-{cpu}" / "bin" / "opencode"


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
