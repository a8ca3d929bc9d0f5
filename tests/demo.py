"""`make demo`: one piece of work with the real product, on a stand-in for Discord. It needs no token or key."""

import argparse
import asyncio
import re
import shutil
import tempfile
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tests.harness.stack import Stack
from tests.harness.temporal import TemporalServer
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.git import LoopbackGit
from tests.story.stage import KINDS, staged
from tests.story.story import LABEL, Story, config_for

AGENTS = {
    "claude": "the real Claude Code, which npm puts in .tools the first time,",
    "builtin": "Threadwork's builtin one",
}


class Screen:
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
        for file in message.attachments:
            self._row("", Text(f"{file.name}\n{file.content.decode().rstrip()}", "cyan"))

    def catch_up(self, wanted):
        """A status is shown only when it is the post that is wanted."""
        for post in self._discord.posts():
            if post not in self._shown and (post is wanted or "Stop" not in post.buttons):
                self.show(post)

    def _row(self, name, text):
        row = Table.grid(padding=(0, 2))
        row.add_column(justify="right", width=11)
        row.add_row(name, text)
        self._console.print(row)

    def _readable(self, text):
        text = re.sub(r"<@(\d+)>", lambda found: f"@{self._discord.users[found[1]].name}", text)
        text = re.sub(r"<#(\d+)>", lambda found: f"#{self._discord.channels[found[1]].name}", text)
        text = re.sub(
            r"<t:(\d+):\w>",
            lambda found: f"{datetime.fromtimestamp(int(found[1])).astimezone():%a %d %b, %H:%M}",
            text,
        )
        return re.sub(r"\\(\W)", r"\1", text.replace("**", ""))


async def main(kind):
    console = Console(highlight=False)
    console.width = min(console.width, 110)
    console.print("Starting Temporal, a worker and a gateway, all real, with a stand-in for Discord.")
    console.print(f"The agent, {LABEL}, is {AGENTS[kind]} on a scripted model, so no key is needed.")
    async with AsyncExitStack() as closing:
        directory = Path(closing.enter_context(tempfile.TemporaryDirectory(prefix="threadwork-demo-")))
        discord = await closing.enter_async_context(LoopbackDiscord(acknowledge_seconds=60))
        agent = await closing.enter_async_context(staged(kind, directory))
        temporal = TemporalServer(directory, tuning={})  # as it comes, so that it runs Schedules
        closing.callback(temporal.kill)
        stack = Stack(directory, temporal, processes=True, env=agent.env)
        closing.push_async_callback(stack.close)
        await stack.open(config_for(agent, discord, LoopbackGit(directory / "acme", "slugify")))
        await stack.start()
        await discord.connected()
        try:
            await Story(discord, agent, Screen(discord, console)).tell()
        except TimeoutError:
            for name, log in stack.logs().items():
                console.out(f"\n{name}\n{log}")
            raise
    console.print("\ndocs/how-to/discord.md shows how to connect your own server.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "agent", nargs="?", choices=KINDS, default="claude" if shutil.which("npm") else "builtin"
    )
    asyncio.run(main(parser.parse_args().agent))
