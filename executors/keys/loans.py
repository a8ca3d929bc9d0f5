"""What one agent process has in place of secrets: placeholders, each of which leads to one destination."""

import asyncio
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from schemas.settings.agents import AgentSettings

PLACEHOLDER = re.compile(r"threadwork-placeholder-[0-9a-f]{48}")


@dataclass(frozen=True)
class Destination:
    """A key's `url` with all below it, or the one address of an MCP server."""

    setting: str  # of the config
    url: str = field(repr=False)
    key: str | None = field(default=None, repr=False)  # goes where the placeholder was
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # an MCP server's

    @property
    def secrets(self) -> list[str]:
        """Of a header, the token without its scheme."""
        return [self.key] if self.key else [value.rpartition(" ")[2] for value in self.headers.values()]


@dataclass(eq=False)
class Loan:
    """It ends with its process, and works only while `in_turn`."""

    port: int  # the forwarder's
    in_turn: Callable[[], bool]
    destinations: dict[str, Destination] = field(default_factory=dict)  # by placeholder
    variables: dict[str, str] = field(default_factory=dict)
    servers: dict[str, str] = field(default_factory=dict)  # the placeholder of each HTTP MCP server
    requests: set[asyncio.Task[object]] = field(default_factory=set)  # in flight

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def fill(self, agent_id: str, agent: AgentSettings) -> None:
        for name, key in agent.keys.items():
            destination = Destination(f"agents.{agent_id}.keys.{name}", key.url, key.value.get_secret_value())
            self.variables |= {name: self._add(destination), key.url_variable: self.address + key.path}
        for name, server in agent.mcp_servers.items():
            if server.url:
                setting, url = f"agents.{agent_id}.mcpServers.{name}", server.url.get_secret_value()
                self.servers[name] = self._add(Destination(setting, url, headers=server.plain_headers()))

    def server(self, name: str) -> tuple[str, dict[str, str]]:
        """The URL and headers that stand for an HTTP MCP server's."""
        return f"{self.address}/mcp/{name}", {"Authorization": f"Bearer {self.servers[name]}"}

    def cut_off(self) -> None:
        for request in self.requests:
            request.cancel()

    def _add(self, destination: Destination) -> str:
        placeholder = f"threadwork-placeholder-{secrets.token_hex(24)}"
        self.destinations[placeholder] = destination
        return placeholder
