"""How this host holds agents to their `limits`."""

from collections.abc import Iterator

from executors.limits.cgroups import find_parents
from schemas.finding import Finding, ok, warning
from schemas.settings.root import Settings


def findings(settings: Settings) -> Iterator[Finding]:
    if names := ", ".join(name for name, agent in settings.agents.items() if agent.limits.bounds_processes):
        if find_parents():
            yield ok("limits", f"Cgroups hold {names} to their memory and processes.")
        else:
            yield warning(
                "limits",
                f"A worker that is started like this command has no cgroups, so it only measures {names}, and "
                "a burst can pass a limit. The unit that `threadwork service` prints gives it cgroups.",
            )
