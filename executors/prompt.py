"""Turns a TurnSetup into a prompt, from the templates in `prompts/`."""

import json
import secrets
from collections.abc import Iterator, Sequence

from executors.attachments import Fetched
from executors.templates import Templates
from executors.turn_setup import TurnSetup
from schemas.turn import TurnInput


async def compose(setup: TurnSetup, files: Sequence[Fetched], briefed: bool, has_tools: bool = True) -> str:
    """An agent session that is not yet `briefed` also gets the Mandate and what it has missed."""
    turn, blocks = setup.turn, _Blocks()
    fill = Templates(setup.agent.prompts, setup.key("prompts")).fill
    parts = [fill("framing", nonce=blocks.nonce)]
    if not briefed:
        parts.append(
            fill(
                "brief",
                ticket=turn.ticket_id,
                directory=str(setup.directory.work),
                sender=_json(turn.mandate.sender.name),
                scope=blocks.wrap("scope", turn.mandate.scope),
                variables="\n".join(f"- {v.key}: {v.description}" for v in setup.variables if v.description),
            )
        )
        if has_tools:
            parts.append(fill("tools"))
        if not turn.first:
            parts.append(fill("recap", recap=blocks.wrap("recap", await setup.host.recap())))
            if setup.fresh:
                parts.append(fill("fresh"))
    if turn.attention and turn.attention.action:
        action = blocks.wrap("action", turn.attention.question)
        parts.append(fill("allowed" if turn.allowed else "denied", action=action))
    elif turn.attention:
        parts.append(fill("attention", question=blocks.wrap("question", turn.attention.question)))
    inputs = (block for item in turn.inputs for block in blocks.of_input(item, files))
    return "\n\n".join([*parts, fill("inputs", inputs="\n\n".join(inputs))])


class _Blocks:
    """Text cannot close its block, because the tag is chosen after the text was written."""

    def __init__(self) -> None:
        self.nonce = secrets.token_hex(6)

    def wrap(self, name: str, text: str, about: dict[str, object] | None = None) -> str:
        header = f" {_json(about)}" if about else ""
        return f"<{name}-{self.nonce}{header}>\n{text}\n</{name}-{self.nonce}>"

    def of_input(self, item: TurnInput, files: Sequence[Fetched]) -> Iterator[str]:
        about: dict[str, object] = {"id": item.id, "kind": item.kind, "from": item.sender}
        about["authority"] = item.authority
        about |= {key: value for key, value in (("thread", item.thread), ("link", item.link)) if value}
        yield self.wrap("input", item.text, about)
        for quote in item.context:
            yield self.wrap("quote", quote.text, {"of": item.id, "as": quote.relation, "from": quote.author})
        for file in files:
            if file.input_id == item.id:
                where = f"Saved as {file.path}" if file.path else f"Could not be fetched: {file.problem}"
                yield self.wrap("attachment", where, {"of": item.id, "name": file.name})


def _json(value: object) -> str:
    """People choose their own names, so a name must not be able to end its line or its tag."""
    text = json.dumps(value, ensure_ascii=False)
    return text.translate({ord(char): f"\\u{ord(char):04x}" for char in "<>\x85\u2028\u2029"})
