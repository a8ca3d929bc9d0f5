"""Fixes a run's rules version when it starts, and decides when it should move to a newer one.

Both depend on which workers are in service, which a workflow cannot see. So each choice is a patch: the worker
says whether to make it, and a replay finds its marker. A worker too old to know a marker cannot replay past it,
and so leaves that run to newer ones.
"""

from temporalio import workflow

from schemas.runs import Run
from schemas.versions import FIRST_RULES, NEWEST_RULES

_IF_ALL_HAVE = "rules-"
_IN_ANY_CASE = "needs-rules-"


def may_patch(patch_id: str, rules_in_service: int) -> bool:
    """The worker's side: whether a choice that a run is making for the first time goes ahead."""
    if not patch_id.startswith(_IF_ALL_HAVE):
        return True
    return int(patch_id.removeprefix(_IF_ALL_HAVE).partition("/")[0]) <= rules_in_service


class RulesVersion:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._occasions = (
            0  # the SDK remembers its first answer for a patch's id, so each question has its own
        )

    @property
    def own(self) -> int:
        return self._run.rules_version

    @property
    def newest(self) -> bool:
        return self.own >= NEWEST_RULES

    @property
    def outdated(self) -> bool:
        return self._run.next_rules_version > self._run.rules_version

    def choose(self) -> int:
        """For a run that starts: the newest that all workers have, and no older than its state needs."""
        needed = max(self._run.rules_version, self._run.next_rules_version)
        self._run.next_rules_version = FIRST_RULES
        for version in range(NEWEST_RULES, FIRST_RULES, -1):
            if workflow.patched(f"{_IN_ANY_CASE if version <= needed else _IF_ALL_HAVE}{version}"):
                return version
        return FIRST_RULES

    def look_for_newer(self) -> None:
        """Call it only for what begins a workflow task. A replay may group local activities' results otherwise."""
        self._occasions += 1
        if not (self.newest or self.outdated):
            self._ask(_IF_ALL_HAVE, self.own + 1)

    def insist_on(self, version: int) -> bool:
        """For a signal that needs these rules. False only in the replay of what a worker without them did."""
        return version <= max(self.own, self._run.next_rules_version) or self._ask(_IN_ANY_CASE, version)

    def _ask(self, prefix: str, version: int) -> bool:
        if agreed := workflow.patched(f"{prefix}{version}/{self._occasions}"):
            self._run.next_rules_version = version
        return agreed
