"""Which agents are confined, and what each one's sandbox holds."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from executors.confinement.network import Endpoint, Reach
from executors.confinement.sandbox import Sandbox, probe
from executors.confinement.view import Private
from executors.errors import TurnFailed
from schemas.deployment import Deployment
from schemas.settings.root import Settings
from schemas.settings.temporal import TlsSettings


class ConfinementUnavailable(TurnFailed):
    """An agent has `sandbox: on`, on a host that cannot give it one."""


def startup_warning(settings: Settings) -> str | None:
    """Raises ConfinementUnavailable."""
    wanting = [name for name, agent in settings.agents.items() if agent.sandbox != "off"]
    exposed = [name for name in wanting if not _confines(settings, name)]
    if not exposed:
        return None
    return (
        f"These agents run UNCONFINED, and can reach all that this user can, the config and Temporal included: "
        f'{", ".join(exposed)}. The cause: {probe()}. To accept this, set `sandbox: "off"` on them.'
    )


def _confines(settings: Settings, agent_id: str) -> bool:
    mode = settings.agents[agent_id].sandbox
    if mode == "on" and (problem := probe()):
        raise ConfinementUnavailable(f"`agents.{agent_id}.sandbox` is on, but {problem}.")
    return mode != "off" and not probe()


class Sandboxes:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        settings = self._settings = deployment.settings
        self._closed = (_endpoint(settings.temporal.address), (settings.http.host, settings.http.port))

    def of_agent(self, agent_id: str, on_refusal: Callable[[str], None]) -> Sandbox | None:
        if not _confines(self._settings, agent_id):
            return None
        agent, key = self._settings.agents[agent_id], f"agents.{agent_id}"
        mounts = tuple(Path(text).expanduser() for text in agent.mounts)
        for path in mounts:
            if not path.exists():
                raise TurnFailed(
                    f"`{path}` does not exist on the worker. Create it, or correct `{key}.mounts`."
                )
        allowed = frozenset(map(_endpoint, agent.allow_hosts))
        reach = Reach(f"{key}.allowHosts", allowed, self._closed, agent.egress, f"{key}.egress", on_refusal)
        programs = (agent.command, *(server.argv for server in agent.mcp_servers.values()))
        return Sandbox(self._private(), reach, mounts, agent.host_ports, programs)

    def bare(self) -> Sandbox | None:
        """For Threadwork's own commands among an agent's files."""
        nowhere = Reach("allowHosts", frozenset(), self._closed, (), "any list: this command has no network")
        return None if probe() else Sandbox(self._private(), nowhere)

    def _private(self) -> Private:
        """Worked out at each use, since a deployment may point a link at a new config."""
        files = [Path(".env")]
        if config := self._deployment.config_path:
            files += (config, config.with_name(".env"))
        if isinstance(tls := self._settings.temporal.tls, TlsSettings) and tls.key_file:
            files.append(tls.key_file)
        if (url := self._settings.store.url) and url.get_secret_value().startswith("sqlite"):
            database = url.get_secret_value().partition(":///")[2].partition("?")[0]
            files += (Path(database + suffix) for suffix in ("", "-wal", "-shm"))
        real = frozenset(file.resolve() for file in files)
        folders = {file.parent for file in real if file.exists()} | {Path.home(), Path(tempfile.gettempdir())}
        return Private(self._deployment.state_dir.resolve(), real, frozenset(f.resolve() for f in folders))


def _endpoint(text: str) -> Endpoint:
    host, _, port = text.rpartition(":")
    return host.strip("[]").lower(), int(port)
