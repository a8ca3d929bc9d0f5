"""The `command` Executor: any program, with the Inputs' text on stdin and the reply on stdout."""

import codecs
from collections.abc import Callable

from executors.attachments import fetch_attachments
from executors.errors import TurnFailed
from executors.trees import Trees
from executors.turn_setup import TurnSetup
from schemas.report import Report
from schemas.transcript import Stream
from schemas.turn import TurnResult


class CommandRunner:
    def __init__(self, trees: Trees) -> None:
        self._trees = trees

    async def run(self, setup: TurnSetup) -> TurnResult:
        # To a shell every line is code, so neither context nor Threadwork's own notes may reach it.
        inputs = [
            item for item in setup.turn.inputs if item.authority and item.kind not in ("policy", "resume")
        ]
        if not inputs:
            return TurnResult()
        files = await fetch_attachments(setup, inputs)
        tree = await self._trees.start(
            setup.launch(
                setup.agent.command,
                "command",
                THREADWORK_ATTACHMENTS="\n".join(str(file.path) for file in files if file.path),
                THREADWORK_ATTACHMENTS_MISSING="\n".join(file.name for file in files if not file.path),
            )
        )
        output, limit = bytearray(), setup.agent.max_output_chars
        printed = _transcribing(setup, "stdout")
        tree.watch_stderr(_transcribing(setup, "stderr"))
        setup.host.alive()
        setup.given.set()
        try:
            tree.stdin.write("\n".join(item.text for item in inputs).encode(errors="replace"))
            tree.stdin.close()
            while chunk := await tree.stdout.read(limit):
                setup.host.alive()
                printed(chunk)
                output += chunk
                if len(output) > limit:
                    raise TurnFailed(
                        f"The command was stopped for printing more than {limit:,} bytes. "
                        f"Send long output to a file, or raise `{setup.key('maxOutputChars')}`."
                    )
            await tree.wait()
        finally:
            await tree.kill()
        if not tree.succeeded:
            raise TurnFailed(f"The command {tree.how_it_ended()}.{tree.last_words(bytes(output))}")
        text = output.decode(errors="replace").rstrip() or tree.last_words().strip()
        return TurnResult(report=Report(kind="ready", text=text))

    def warm_tree(self, ticket_id: str) -> None:
        return None

    async def close(self) -> None:
        return None


def _transcribing(setup: TurnSetup, stream: Stream) -> Callable[[bytes], None]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")  # a chunk may end inside a character
    return lambda chunk: setup.host.transcript.write(stream, decoder.decode(chunk))
