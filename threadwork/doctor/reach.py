"""What each agent holds, and what it can reach."""

from urllib.parse import urlsplit

from schemas.finding import Finding, ok, warning
from schemas.settings.agents import AgentSettings

SANDBOX_STEPS = (
    "On Ubuntu 24.04: `apt install bubblewrap`, save the line `abi <abi/4.0>, profile bwrap /usr/bin/bwrap "
    "flags=(unconfined) { userns, }` as /etc/apparmor.d/bwrap, and run `systemctl reload apparmor`. "
    "In Docker: run the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`, and on an Ubuntu 24.04 host also set "
    "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
)


def reach_finding(name: str, agent: AgentSettings, confined: bool) -> Finding:
    subject = f"agents.{name} reach"
    if confined:
        return ok(subject, f"It holds {_held(agent)}, and can reach {_reached(agent)}.")
    text = "With no sandbox it can read and reach all that this user can, the config's secrets included"
    if agent.egress is None and agent.prepare_egress is None:
        return (warning if agent.keys else ok)(subject, f"{text}. It is given {_held(agent)}.")
    fix = (
        f"Remove agents.{name}.sandbox." if agent.sandbox == "off" else "The line on `sandbox` has the steps."
    )
    return warning(subject, f"{text}, and `egress` cannot be enforced. It is given {_held(agent)}. {fix}")


def _held(agent: AgentSettings) -> str:
    variables = [
        *agent.env.items(),
        *(it for server in agent.mcp_servers.values() for it in server.env.items()),
    ]
    held = [name for name, variable in variables if variable.secret]
    held += (f"~/{file}" for file in agent.home_files)
    return ", ".join(dict.fromkeys(held)) or "no secret"


def _reached(agent: AgentSettings) -> str:
    urls = [key.url for key in agent.keys.values()]
    urls += (server.url.get_secret_value() for server in agent.mcp_servers.values() if server.url)
    parts = [_hosts(agent.egress)]
    if private := [*agent.allow_hosts, *(f"127.0.0.1:{port}" for port in agent.host_ports)]:
        parts.append(", ".join(private))
    if urls:
        parts.append(f"through the worker, {', '.join(dict.fromkeys(urlsplit(url).netloc for url in urls))}")
    if agent.prepare_egress is not None:
        parts.append(f"in `prepare`, {_hosts(agent.prepare_egress)}")
    return "; ".join(parts)


def _hosts(egress: tuple[str, ...] | None) -> str:
    return "any public host" if egress is None else ", ".join(egress) or "no public host"
