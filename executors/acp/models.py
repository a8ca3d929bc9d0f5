"""Choosing the model of an agent session."""

from collections.abc import Iterator, Sequence

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from executors.errors import TurnFailed
from executors.turn_setup import TurnSetup

MAX_LISTED = 20


class ModelChoice:
    def __init__(self, agent: ClientSideConnection) -> None:
        self._agent = agent
        self._option: schema.SessionConfigOptionSelect | None = None
        self._chosen: str | None = None

    def offered(self, options: Sequence[object] | None) -> None:
        selects = (it for it in options or () if isinstance(it, schema.SessionConfigOptionSelect))
        self._option = next((it for it in selects if it.category == "model" or it.id == "model"), None)

    async def choose(self, setup: TurnSetup, session_id: str, model: str | None) -> None:
        if model is None or model == self._chosen:
            return
        try:
            if self._option:
                await self._agent.set_config_option(self._option.id, session_id, model)
            else:  # the older way, which Gemini CLI still has and the library no longer does
                asked = {"sessionId": session_id, "modelId": model}
                await self._agent._conn.send_request("session/set_model", asked)
        except acp.RequestError as error:
            known = ", ".join(list(self._values())[:MAX_LISTED])
            raise TurnFailed(
                f"The agent refused the model `{model}` ({error}). Correct `{setup.key('models')}`."
                + (f" It offers {known}." if known else "")
            ) from None
        self._chosen = model

    def _values(self) -> Iterator[str]:
        for entry in self._option.options if self._option else ():
            group = entry.options if isinstance(entry, schema.SessionConfigSelectGroup) else [entry]
            yield from (option.value for option in group)
