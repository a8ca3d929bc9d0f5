"""The `shell` tool. Each command is a process tree like any agent's, so it is confined and killed like one."""

import asyncio
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from executors.trees import Tree, Trees
from executors.turn_setup import TurnSetup
from schemas.ports import Tool, ToolRefused

MAX_COMMAND_CHARS = 30_000  # the kernel takes 128 KiB in one argument
READ_BYTES = 2**16
SUCCEEDED = "[The command exited with status 0.]"

# The outer shell joins the streams, so that even a syntax error arrives in order with the rest.
_SHELL = ("/bin/sh", "-c", 'exec /bin/sh -c "$1" 2>&1', "sh")


class ShellArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: Annotated[str, Field(min_length=1, max_length=MAX_COMMAND_CHARS)]
    timeout_seconds: Annotated[float, Field(gt=0, le=3600)] = 300


class Shell:
    def __init__(self, setup: TurnSetup, trees: Trees) -> None:
        self._setup, self._trees = setup, trees

    def tool(self) -> Tool:
        description = (
            "Run a command with POSIX sh in your working directory, with no input. Each call is a new shell, "
            "and whatever it leaves running is killed when it returns."
        )
        return Tool("shell", description, ShellArguments, self._run)

    async def _run(self, arguments: ShellArguments) -> str:
        if "\0" in arguments.command:
            raise ToolRefused("A command cannot hold a NUL character.")
        tree = await self._trees.start(self._setup.launch((*_SHELL, arguments.command), "executor"))
        output = bytearray()
        ending = f"was killed after {arguments.timeout_seconds:g} seconds"
        try:
            tree.stdin.close()
            with suppress(TimeoutError):
                async with asyncio.timeout(arguments.timeout_seconds):
                    ending = await self._collect(tree, output)
        finally:
            await tree.kill()
        text = output.decode(errors="replace")
        if len(output) > self._setup.agent.max_output_chars:
            text = self._setup.mask.before_cut(text)
        return f"{text}\n[The command {ending}.]".lstrip("\n")

    async def _collect(self, tree: Tree, output: bytearray) -> str:
        limit = self._setup.agent.max_output_chars
        while chunk := await tree.stdout.read(READ_BYTES):
            self._setup.host.alive()
            output += chunk
            if len(output) > limit:
                return f"was killed for printing more than {limit:,} bytes"
        await tree.wait()
        return tree.how_it_ended()
