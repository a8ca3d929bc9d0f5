"""An agent's `mcpServers`, as its session is told of them. The agent starts the stdio ones itself."""

import shutil
from collections.abc import Iterator, Mapping

from acp import schema

from executors.trees import Tree
from schemas.settings.agents import AgentSettings

McpServer = schema.HttpMcpServer | schema.McpServerStdio

# Agents give a server few of their own variables, and without these a confined one has no network.
_NETWORK = frozenset({"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY", "NODE_EXTRA_CA_CERTS"})


def http_server(name: str, url: str, headers: Mapping[str, str]) -> schema.HttpMcpServer:
    listed = [schema.HttpHeader(name=header, value=value) for header, value in headers.items()]
    return schema.HttpMcpServer(type="http", name=name, url=url, headers=listed)


def teams_servers(agent: AgentSettings, tree: Tree, takes_http: bool) -> Iterator[McpServer]:
    passed_on = {name: value for name, value in tree.environment.items() if name.upper() in _NETWORK}
    passed_on |= tree.loan.variables if tree.loan else {}
    for name, server in agent.mcp_servers.items():
        if server.command:
            variables = passed_on | server.plain_env()
            # The protocol wants a whole path. One with a slash may be in the checkout.
            found = "/" not in server.command and shutil.which(server.command, path=tree.environment["PATH"])
            yield schema.McpServerStdio(
                name=name,
                command=found or server.command,
                args=list(server.args),
                env=[schema.EnvVariable(name=key, value=value) for key, value in variables.items()],
            )
        elif tree.loan and takes_http:
            yield http_server(name, *tree.loan.server(name))
