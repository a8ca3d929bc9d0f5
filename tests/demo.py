"""`make demo`: a short conversation with the real product, on a stand-in for Discord. It needs no token."""

import asyncio
import re
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tests.harness.stack import Stack
from tests.harness.temporal import TemporalServer
from tests.loopback.discord.server import LoopbackDiscord

AGENT = "Shelly"


class Transcript:
    """Prints what Discord holds, as its app would show it."""

    def __init__(self, discord, console):
        self._discord, self._console = discord, console
        self._channel = None
        self._shown = set()

    def note(self, text):
        self._row("", Text(text, "dim italic"))

    def say(self, channel, name, style, text):
        if channel is not self._channel:
            self._channel = channel
            title = f"#{channel.parent.name} > {channel.name}" if channel.parent else f"#{channel.name}"
            self._console.print()
            self._console.rule(Text(title, "bold"), align="left", style="dim")
        self._row(Text(name, f"bold {style}"), Text(self._readable(text)))

    def show(self, message):
        self._shown.add(message)
        style = "magenta" if message.webhook_id else "blue" if message.author.bot else "green"
        marks = [*message.reactions, *(f"[{label}]" for label in message.buttons)]
        self.say(message.channel, message.author.name, style, "  ".join([message.content, *marks]))

    def catch_up(self):
        for post in self._discord.posts():
            if post not in self._shown and not post.interaction:
                self.show(post)

    async def command(self, user, channel, name):
        self.say(channel, user.name, "green", f"/{name}")
        asked = await self._discord.slash(user, channel, name)
        for answer in await self._discord.until(lambda: asked.answers):
            self.say(channel, self._discord.bot.name, "blue", f"(only to {user.name}) {answer}")

    def _row(self, name, text):
        row = Table.grid(padding=(0, 2))
        row.add_column(justify="right", width=11)
        row.add_row(name, text)
        self._console.print(row)

    def _readable(self, text):
        text = re.sub(r"<@(\d+)>", lambda found: f"@{self._discord.users[found[1]].name}", text)
        text = re.sub(r"<#(\d+)>", lambda found: f"#{self._discord.channels[found[1]].name}", text)
        return re.sub(r"\\(\W)", r"\1", text.replace("**", ""))


async def converse(discord, stack, transcript):
    alice = discord.alice

    async def answered(thread, containing):
        await discord.until(lambda: any(post.webhook_id for post in discord.posts(thread, containing)))
        transcript.catch_up()

    request = discord.mention(alice, discord.general, "seq 3 | tee numbers.txt | xargs echo Counted")
    await discord.until(lambda: request.reactions)
    transcript.show(request)
    transcript.note("Alice is on the allow-list, so her request opens a Ticket and gets a thread.")
    thread = await discord.thread_of(request)
    await answered(thread, "Counted 1 2 3")

    transcript.note("A follow-up needs no mention, and reaches the same Ticket in the same directory.")
    transcript.show(discord.post(alice, thread, "echo The last one was $(tail -n 1 numbers.txt)"))
    await answered(thread, "The last one was 3")

    transcript.show(discord.post(alice, thread, "touch started; sleep 600"))
    await discord.until(lambda: any(stack.state_dir.glob("tickets/**/started")))
    await transcript.command(alice, thread, "agents")
    transcript.note("A stop kills the agent's processes at once. No model is asked.")
    await transcript.command(alice, thread, "stop")
    [ticket] = await discord.until(lambda: [it for it in stack.tickets() if it.phase == "stopped"])
    transcript.catch_up()
    return ticket


async def main():
    console = Console(highlight=False)
    console.width = min(console.width, 110)
    console.print("Starting Temporal, a worker and a gateway, all real, with a stand-in for Discord.")
    console.print(f"The agent, {AGENT}, is a plain `sh`, so no model or key is needed.")
    async with AsyncExitStack() as closing:
        directory = Path(closing.enter_context(tempfile.TemporaryDirectory(prefix="threadwork-demo-")))
        discord = await closing.enter_async_context(LoopbackDiscord(acknowledge_seconds=60))
        temporal = TemporalServer(directory)
        closing.callback(temporal.kill)
        stack = Stack(directory, temporal, processes=True, env={})
        closing.push_async_callback(stack.close)
        account = discord.config(allowFrom=[discord.alice.id], threadBindings={"spawnSubagentSessions": True})
        agent = {"executor": "command", "command": ["sh"], "label": AGENT}
        await stack.open({"agents": {"main": agent}, "channels": {"discord": account}})
        await stack.start()
        await discord.connected()
        try:
            ticket = await converse(discord, stack, Transcript(discord, console))
        except TimeoutError:
            for name, log in stack.logs().items():
                console.out(f"\n{name}\n{log}")
            raise
    console.print(f"\nThat was the Ticket {ticket.id}. The README shows how to connect your own server.")


if __name__ == "__main__":
    asyncio.run(main())
