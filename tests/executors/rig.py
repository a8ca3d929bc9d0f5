"""Drives a LocalExecutor the way the Assignment activity does."""

import asyncio

import psutil

from executors.local import LocalExecutor
from schemas.base import utcnow
from schemas.context import Context
from schemas.deployment import Deployment
from schemas.mandate import Actor, Mandate
from schemas.masking import Masker
from schemas.phrases.render import render
from schemas.ports import ChannelRefused
from schemas.settings.root import Settings
from schemas.transcriber import Transcriber
from schemas.transcript import Entry, whole_steps
from schemas.turn import Turn, TurnInput

MANDATE = Mandate(
    policy_version="v1",
    scope="Keep the build green",
    strength="explicit",
    sender=Actor(id="1", name="Ada"),
    source="http:default",
    via="test",
    trigger_id="http:default:1",
    addressed=True,
    granted_at=utcnow(),
)


def said(text, **fields):
    return TurnInput(
        **{"id": "in-1", "kind": "message", "sender": "Ada", "authority": True, **fields}, text=text
    )


class Host:
    def __init__(self):
        self.session_id = None
        self.shown = []
        self.transcript, self.steering = Transcriber(Masker(())), None
        self.turns = 0
        self.saved, self.told, self.forbidden = [], [], set()

    async def session_started(self, session_id):
        self.session_id = session_id

    def progress(self, words):
        self.shown.append(words)

    @property
    def steps(self):
        """Of all turns so far."""
        return whole_steps(
            Entry(turn=1, index=index, step=step) for index, step in self.transcript.unsaved().steps
        )

    def alive(self):
        pass

    def spent(self, total):
        pass

    def word(self, phrase):
        return render(phrase)

    async def checkpoints(self):
        return self.saved

    async def may_rebuild(self, checkpoint):
        return checkpoint.repo not in self.forbidden

    async def tell(self, key, phrases):
        self.told += [phrase.key for phrase in phrases]

    async def notes(self):
        return []

    async def recap(self):
        return "Ada asked about the build."

    async def context(self, seen, room):
        return Context()

    async def download(self, item_id, attachment, to):
        if "content" not in attachment.ref:
            raise ChannelRefused("the message was deleted")
        to.write_text(attachment.ref["content"])

    def tools(self, directory):
        return ()


class Rig:
    def __init__(self, state_dir, *, config=None, config_path=None, credentials=None, **agent):
        # Off, because most tests look at the host's files and process ids.
        agent = {"executor": "command", "command": ["sh"], "sandbox": "off", **agent}
        settings = Settings.model_validate({"agents": {"main": agent}, **(config or {})})
        deployment = Deployment(settings, state_dir, Masker(settings.secrets), config_path)
        self.executor = LocalExecutor(deployment, credentials=credentials)
        self.root = state_dir / "tickets" / "t1"
        self.work = self.root / "work"
        self.host = Host()

    async def turn(self, *inputs, host=None, **fields):
        host = host or self.host
        host.turns += 1
        defaults = {"ticket_id": "t1", "agent_id": "main", "session_id": host.session_id}
        defaults["mandate"] = MANDATE.model_copy(update={"repo": fields.pop("repo", None)})
        turn = Turn(
            assignment_id=f"a{host.turns}",
            label="Build",
            inputs=[said(item) if isinstance(item, str) else item for item in inputs],
            first=host.turns == 1,
            **defaults | fields,
        )
        return await self.executor.run(turn, host)

    async def text(self, *inputs, kind="ready", **fields):
        report = (await self.turn(*inputs, **fields)).report
        assert report.kind == kind, report.text
        return report.text

    async def failure(self, *inputs, **fields):
        return await self.text(*inputs, kind="failed", **fields)

    async def processes(self, count):
        """Waits until this many have written their pids to the file `pids`."""
        pids = self.work / "pids"
        await until(lambda: pids.exists() and len(pids.read_text().split()) >= count)
        return [psutil.Process(int(pid)) for pid in pids.read_text().split()]


def living(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
