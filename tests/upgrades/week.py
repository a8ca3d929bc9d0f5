"""A team's deployment in the middle of its week: one of each kind of work that an upgrade must carry on."""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from unittest.mock import patch

from schemas.ids import thread_workflow_id, ticket_workflow_id
from tests.agents.scripted_acp import COMMAND, call
from tests.core.probes import count_lines
from tests.harness.stack import Stack, merged
from tests.harness.temporal import TemporalServer
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.github import git
from tests.loopback.github.server import LoopbackGitHub
from tests.schedule.test_firings import fire, half_an_hour_ago

# Temporal then stops listing a worker within seconds of its end.
SHORT_MEMORY = {"matching.longPollExpirationInterval": '"3s"', "matching.PollerHistoryTTL": '"8s"'}


@asynccontextmanager
async def week_under(release, directory, config=None):
    """The first worker and gateway run the release. The second of each, which are today's, are not started."""
    async with AsyncExitStack() as closing:
        temporal = TemporalServer(directory, tuning=SHORT_MEMORY)
        closing.callback(temporal.kill)
        discord = await closing.enter_async_context(LoopbackDiscord(acknowledge_seconds=60))
        discord.limits.set("threads", 50, 20)  # 0.1.0 makes no second thread if the reset is over 30 s away
        github = await closing.enter_async_context(LoopbackGitHub())
        plugin = str(release.example_plugin)
        closing.enter_context(patch("sys.path", [*sys.path, plugin]))  # the harness reads the config too
        s = Stack(directory, temporal, processes=True, env={"PYTHONPATH": plugin}, workers=2, gateways=2)
        closing.push_async_callback(s.close)
        week = Week(s, discord, github)
        await s.open(merged(week.config(), config or {}), prepare_store=lambda _: None)
        s.workers[0].program = s.gateways[0].program = release.program
        await s.workers[0].start()  # by itself, as it makes the tables
        await s.gateways[0].start()
        await discord.connected()
        await github.connected()
        yield week


class Week:
    def __init__(self, s, discord, github):
        self.s, self.discord, self.github = s, discord, github
        self.carol = discord.add_user("carol")
        self.due = half_an_hour_ago()
        self.began, self.child_began, self.go, self.folder = (
            s.directory / name for name in ("began", "child-began", "go", "folder")
        )
        self.threads = {}
        git.create(github.repo, s.directory)
        (self.folder / "in").mkdir(parents=True)

    def config(self):
        """Only keys that 0.1.0 has."""
        discord, github = self.discord, self.github
        answer_on = {"source": "discord", "channel": discord.general.id}
        job = {"cron": f"{self.due.minute} * * * *", "task": "say the report", "answerOn": answer_on}
        agent = {"executor": "acp", "command": COMMAND, "label": "Coder"}
        return {
            "agents": {"main": agent, "coder": agent | {"repo": github.git_url(github.repo)}},
            "session": {"statusAfterSeconds": 3600},
            "temporal": {"heartbeatSeconds": 15},
            "channels": {
                "discord": discord.config(
                    allowFrom=[discord.alice.id, self.carol.id],
                    threadBindings={"spawnSubagentSessions": True},
                ),
                "github": github.app_config(allowFrom=["permission:write"], pollSeconds=0.5),
                "schedule": {"jobs": {"report": job}},
                "folder": {"path": str(self.folder), "allowFrom": [str(os.getuid())]},
            },
        }

    # Leaving work behind.

    async def begin(self):
        await asyncio.gather(self._bind(), self._work(), self._ask(), self._spawn())
        await asyncio.gather(
            self._write(), self._report(), self._open_pull_request(), self.use_plugin("before")
        )

    async def request(self, name, text):
        discord = self.discord
        self.threads[name] = await discord.thread_of(discord.mention(discord.alice, discord.general, text))
        return self.threads[name]

    async def _bind(self):
        await self.discord.wait_for_post(await self.request("bound", "turns"), "turn 1")

    async def _work(self):
        await self.request("working", f"touch {self.began}; wait {self.go}; say the long answer")
        await eventually(self.began.exists)

    async def _ask(self):
        thread = await self.request(
            "asking", call("ask", question="Which colour?", choices=["say red", "say blue"])
        )
        self.question = await self.discord.wait_for_post(thread, "Which colour?")

    async def _spawn(self):
        task = f"touch {self.child_began}; wait {self.go}; say the child's result"
        thread = await self.request(
            "parent", f"{call('sessions_spawn', task=task, label='part')}; say delegated"
        )
        await self.discord.wait_for_post(thread, "delegated")
        await eventually(self.child_began.exists)

    async def _write(self):
        """One that is still being tried, and one that was given up."""
        discord = self.discord
        for name, user, status in ("queued", discord.alice, 503), ("undelivered", self.carol, 403):
            dm = self.threads[name] = discord.dm_channel(user)
            fault = discord.fail("POST", f"/channels/{dm.id}/messages", status, times=None)
            discord.dm(user, f"say the {name} answer")
            await discord.until(lambda fault=fault: fault.hits)

    async def _report(self):
        await fire(self.s, "report", self.due)
        await self.discord.wait_for_post(self.discord.general, "the report")

    async def _open_pull_request(self):
        discord, steps = self.discord, "sh echo one > app.py && git add app.py && git commit -qm one"
        opening = call("open_pull_request", echo=True, title="Add app.py")
        self.threads["pull"] = discord.start_thread(discord.alice, discord.general)
        discord.mention(discord.alice, self.threads["pull"], f"/spawn {steps}; {opening} agent:coder")
        await discord.wait_for_post(self.threads["pull"], "The pull request is open")
        [self.pull] = self.github.repo.issues.values()

    async def use_plugin(self, name):
        (draft := self.folder / name).write_text(f"say {name}")
        draft.rename(self.folder / "in" / f"{name}.txt")
        await eventually(lambda: self.answers_in_folder(name))

    def answers_in_folder(self, name):
        return [file.read_text() for file in self.folder.glob(f"out/{name}.*")]

    # Looking.

    def said(self, name, words):
        return len(self.discord.posts(self.threads[name], words))

    def thread_workflow(self, name):
        return self.s.client.get_workflow_handle(
            thread_workflow_id(f"discord:default:{self.threads[name].id}")
        )

    async def ticket_workflow(self, name):
        state = await self.thread_workflow(name).query("state")
        ticket_id = state["memory"]["subscriptions"][0]["ticket"]["id"]
        return self.s.client.get_workflow_handle(ticket_workflow_id(ticket_id))

    # Going on with it.

    async def carry_on(self):
        discord, github, threads = self.discord, self.github, self.threads
        discord.heal()
        self.go.touch()
        await discord.press(discord.alice, self.question, "say blue")
        github.post(github.alice, self.pull, "say heard on the pull request")
        [lost] = json.loads((await self.s.cli("undelivered", "--json")).stdout)
        assert (await self.s.cli("resend", lost["writeId"])).returncode == 0
        await self.use_plugin("after")
        await discord.wait_for_post(threads["working"], "the long answer")
        await discord.wait_for_post(threads["asking"], "blue")
        await discord.wait_for_post(threads["parent"], "has finished")
        await discord.wait_for_post(threads["queued"], "the queued answer")
        await github.wait_for_post(self.pull, "heard on the pull request")
        github.merge(github.alice, self.pull)
        await discord.wait_for_post(threads["pull"], "alice merged")
        await self._report_again()

    async def _report_again(self):
        """The firing that has run comes again too."""
        await fire(self.s, "report", self.due)
        await self.s.client.get_schedule_handle("threadwork/job/report").trigger()
        await self.discord.until(lambda: len(self.discord.posts(self.discord.general, "the report")) > 1)

    def assert_each_went_on_once(self, *, cut_off):
        once = {
            "working": "the long answer",
            "asking": "blue",
            "parent": "has finished",
            "queued": "the queued answer",
            "undelivered": "the undelivered answer",
            "pull": "alice merged",
            "bound": "is listening here",
        }
        assert {name: self.said(name, words) for name, words in once.items()} == dict.fromkeys(once, 1)
        assert self.said("asking", "Which colour?") == 1
        assert len(self.discord.posts(self.discord.general, "the report")) == 2
        assert len(self.github.posts(self.pull)) == 1
        assert [self.answers_in_folder(name) for name in ("before", "after")] == [["before"], ["after"]]
        assert count_lines(self.began) == count_lines(self.child_began) == 1 + cut_off
