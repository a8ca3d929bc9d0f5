"""The `builtin` Executor: an agent inside the worker. This module is light; pydantic-ai is loaded once, later."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from executors.errors import TurnFailed
from executors.trees import Trees
from executors.turn_setup import TurnSetup
from schemas.settings.agents import AgentSettings
from schemas.settings.models import ModelSettings
from schemas.turn import TurnResult

if TYPE_CHECKING:
    from pydantic_ai.models import Model

LoadModel = Callable[[ModelSettings], Awaitable["Model"]]


class BuiltinRunner:
    def __init__(self, trees: Trees, agents: Mapping[str, AgentSettings], load_model: LoadModel) -> None:
        self._trees, self._load_model = trees, load_model
        self._importing = asyncio.Lock()  # threads that import the same packages can see them half made
        self._models = {
            (name, model): asyncio.create_task(self._load(agent.model_settings(model)))
            for name, agent in agents.items()
            if agent.executor == "builtin"
            for model in {*agent.model_choices.values()} or (None,)
        }

    async def run(self, setup: TurnSetup) -> TurnResult:
        loading = self._models[setup.turn.agent_id, setup.model]
        try:
            model = await asyncio.shield(loading)  # other Tickets wait for it too
        except Exception as error:
            raise TurnFailed(
                f"The model could not be loaded. Check `{setup.key('model')}` and the installation, "
                f"then restart the worker.\n\n{error}"
            ) from None
        from executors.builtin.steps import take_turn

        return await take_turn(setup, model, self._trees)

    def warm_tree(self, ticket_id: str) -> None:
        return None

    async def close(self) -> None:
        for loading in self._models.values():
            loading.cancel()
        await asyncio.gather(*self._models.values(), return_exceptions=True)

    async def _load(self, settings: ModelSettings) -> "Model":
        async with self._importing:
            model = await self._load_model(settings)
            await asyncio.to_thread(importlib.import_module, "executors.builtin.steps")
        return model
