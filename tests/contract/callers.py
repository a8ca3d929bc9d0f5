"""Drivers for the kinds that read no service. Something calls in, and calls again after a failure.

They have no history, connection or reaction, and a write to `http` cannot fail, so those cases are the
services' alone. A job writes through another kind's Channel.
"""

import asyncio
from contextlib import nullcontext
from itertools import count

import httpx
from sqlmodel import select

from gateway.http.app import create_app
from gateway.http.wire import API_PREFIX
from schemas.ports import InboxUnavailable
from store.tables import WriteRow


class Caller(nullcontext):
    """The Rig runs it in place of a Source."""

    def __init__(self):
        super().__init__(self)
        self._waiting, self._numbers = asyncio.Queue(), count()
        self._current = None

    def account(self):
        return {}

    def ask(self, text):
        self._last = f"place-{next(self._numbers)}"
        return self.add(text)

    def add(self, text):
        message = {"id": str(next(self._numbers)), "thread": self._last, "text": text}
        self.repeat(message)
        return message

    def chatter(self, text):
        """Every call addresses the agent."""

    def repeat(self, message):
        self._waiting.put_nowait(message)

    def said(self):
        query = select(WriteRow.text).order_by(WriteRow.created_at)
        return self._rig.store.read_now(lambda session: session.exec(query).all())

    async def run(self, rig, health):
        self._rig = rig
        while True:
            if not self._current and self._waiting.empty():
                health.up()
            self._current = self._current or await self._waiting.get()
            if await self._call(rig, self._current):
                self._current = None
            else:
                await asyncio.sleep(0.01)


class Http(Caller):
    async def _call(self, rig, message):
        app = create_app(rig.deployment, rig.store, rig, "token", asyncio.Event())
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://gateway") as client:
            headers = {"Authorization": "Bearer token"}
            response = await client.post(f"{API_PREFIX}/messages", json=message, headers=headers)
        assert response.status_code in (202, 503), response.text
        return response.status_code == 202


class Schedule(Caller):
    async def _call(self, rig, message):
        try:
            await rig.fire("http", message["thread"], message["text"], int(message["id"]))
        except InboxUnavailable:
            return False
        return True


CALLERS = {"http": Http, "schedule": Schedule}
