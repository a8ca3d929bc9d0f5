"""The MCP project's own reference server, unmodified: over stdio, or over HTTP on loopback behind a token."""

import subprocess
from contextlib import contextmanager

from tests.agents.install import node_modules
from tests.agents.real import node_folder
from tests.harness.ports import free_port

VERSION = "2026.8.31"
TOKEN = "the-mcp-servers-token"

# It has no setting for its address, and checks no token.
_FRONT = """
import { Server } from "node:http";
const { listen, emit } = Server.prototype;
Server.prototype.listen = function (port) {
  return listen.call(this, Number(port), "127.0.0.1", () => console.log("ready"));
};
Server.prototype.emit = function (event, request, response) {
  if (event !== "request" || request.headers.authorization === process.env.WANTED) return emit.apply(this, arguments);
  return response.writeHead(401).end("Wrong token");
};
"""


def over_stdio(**env):
    modules = node_modules("mcp-server-everything", "@modelcontextprotocol/server-everything", VERSION)
    script = modules / "@modelcontextprotocol/server-everything/dist/index.js"
    return {"command": str(node_folder() / "node"), "args": [str(script), "stdio"], "env": env}


@contextmanager
def over_http(folder):
    """Gives its entry for `mcpServers`."""
    stdio, port, front = over_stdio(), free_port(), folder / "front.mjs"
    front.write_text(_FRONT)
    command = [stdio["command"], "--import", front, stdio["args"][0], "streamableHttp"]
    env = {"PORT": str(port), "WANTED": f"Bearer {TOKEN}"}
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            assert "ready\n" in iter(server.stdout.readline, "")
            yield {
                "type": "http",
                "url": f"http://127.0.0.1:{port}/mcp",
                "headers": {"Authorization": env["WANTED"]},
            }
        finally:
            server.kill()
