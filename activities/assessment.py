"""The assessment: the layer of an Eval that asks a model."""

import asyncio
from contextlib import suppress

from sqlmodel import Session

from activities.assessor import Assessor, LoadModel
from activities.dossier import dossier
from activities.heartbeat import TICK_SECONDS, heartbeating
from activities.registry import performs
from schemas.calls import Assess, Assessed
from schemas.deployment import Deployment
from schemas.report import Usage
from store import policies, usage
from store.db import Store, StoreUnavailable
from store.policies import CurrentPolicy


class AssessmentActivities:
    def __init__(
        self, deployment: Deployment, store: Store, policy: CurrentPolicy, load_model: LoadModel
    ) -> None:
        self._settings, self._store, self._policy = deployment.settings, store, policy
        self._deployment, self._load_model = deployment, load_model
        self._assessor: Assessor | None = None

    @performs(Assess)
    async def assess(self, request: Assess) -> Assessed:
        async with heartbeating():
            asking = asyncio.create_task(self._ask(request))
            changed = asyncio.create_task(self._policy_change(request.policy_version))
            try:
                await asyncio.wait([asking, changed], return_when=asyncio.FIRST_COMPLETED)
                return asking.result() if asking.done() else Assessed()
            finally:
                asking.cancel()
                changed.cancel()

    async def _ask(self, request: Assess) -> Assessed:
        if (configured := self._deployment.assessor) is None:
            return Assessed()  # the config has lost its model, which the Thread learns as it checks again
        if self._assessor is None or self._assessor.settings != configured:
            self._assessor = Assessor(configured, self._load_model, self._deployment.mask)
        assessor = self._assessor
        try:
            document = await self._store.read(self._dossier, request)
        except StoreUnavailable:
            return Assessed(error="The store is not available; check store.url and the worker's log.")
        spent: list[Usage] = []
        assessed = await assessor.assess(document, request.seconds, spent.append) if document else Assessed()
        for used in spent:
            with suppress(StoreUnavailable):  # the Decision is worth more than its count
                await self._store.write(usage.record_assessment, request.batch[0].trigger.sender, used)
        return assessed

    def _dossier(self, session: Session, request: Assess) -> str | None:
        policy = self._policy.read(session)
        return (
            dossier(session, request, policy, self._settings)
            if policy.version == request.policy_version
            else None
        )

    async def _policy_change(self, version: str) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            with suppress(StoreUnavailable):
                if await self._store.read(policies.current_version) != version:
                    return
