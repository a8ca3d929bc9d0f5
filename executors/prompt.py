"""Turns a TurnSetup into a prompt, from the templates in `prompts/`."""

import json
import secrets
from collections.abc import Callable, Collection, Iterator, Sequence

from executors.attachments import Fetched, fetch_attachments
from executors.directory import holds
from executors.seen import offer, seen_in
from executors.steering import mark_of
from executors.templates import Templates
from executors.turn_setup import TurnSetup
from schemas.context import Brought, Context, Earlier, Seen, iso_time
from schemas.ids import digest
from schemas.turn import TurnInput

MIN_RECAP_CHARS = 2_500


async def compose(
    setup: TurnSetup,
    files: Sequence[Fetched],
    briefed: bool,
    has_tools: bool = True,
    room: int | None = None,
    instructions: str = "",
    held: Collection[str] = (),
) -> str:
    """An agent session that is not yet `briefed` also gets the Mandate and what it has missed.

    For a small model, `room` bounds the recap and the conversation around the Inputs. 0 gives the least.
    `held` has the marks of Inputs that the session was given during an earlier turn.
    The team's `instructions` are given once, and again when they change.
    """
    seen = seen_in(setup.directory) if briefed else None
    context = Context(seen=seen or Seen()) if room == 0 else await setup.head_start.context(seen, room)
    version = digest(instructions) if instructions else ""
    offer(setup.directory, context.seen.model_copy(update={"instructions": version}))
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
        parts += _reach(setup, fill)
        if turn.mandate.source.startswith("github:") and turn.mandate.places and not setup.checkouts:
            parts.append(fill("no_checkout", repo=turn.mandate.places[-1]))
        if notes := await setup.host.notes():
            parts.append(fill("notes", notes=blocks.wrap("notes", "\n".join(f"- {it}" for it in notes))))
        if not turn.first:
            parts.append(fill("recap", recap=blocks.wrap("recap", _latest(await setup.host.recap(), room))))
            if setup.fresh:
                parts.append(fill("fresh"))
    if version != (seen.instructions if seen else ""):
        parts.append(fill("instructions", instructions=instructions or "There are none now."))
    if context.earlier:
        said = (part for place in context.earlier for part in _earlier(place, blocks, fill, has_tools))
        parts.append(fill("earlier", earlier="\n\n".join(said)))
    if setup.checkouts:
        parts.append(fill("checkouts", checkouts=blocks.wrap("checkouts", "\n\n".join(setup.checkouts))))
    parts += _groundwork(setup, blocks, fill, briefed)
    if turn.attention and turn.attention.action:
        begun = holds(setup.directory.allowed, turn.attention.key)  # by a turn that was cut off
        outcome = "begun" if begun else "allowed" if turn.allowed else "denied"
        parts.append(fill(outcome, action=blocks.wrap("action", turn.attention.question)))
    elif turn.attention:
        parts.append(fill("attention", question=blocks.wrap("question", turn.attention.question)))
    said_before = {"text": fill("steered"), "context": ()}
    given = [item.model_copy(update=said_before) if mark_of(item) in held else item for item in turn.inputs]
    inputs = [block for item in given for block in blocks.of_input(item, files, context)]
    # A new agent session also gets what the first request linked to, though that is no longer an Input.
    current = {item.id for item in turn.inputs}
    inputs += (blocks.of_link(link) for link in context.brought if link.input_id not in current)
    parts.append(fill("inputs", inputs="\n\n".join(inputs)))
    if setup.checkouts and any(item.ci_failed for item in turn.inputs):
        parts.append(fill("red_ci"))
    return "\n\n".join(parts)


def _groundwork(
    setup: TurnSetup, blocks: "_Blocks", fill: Callable[..., str], briefed: bool
) -> Iterator[str]:
    known = setup.turn.groundwork
    if known.co_author and setup.checkouts and not briefed:
        yield fill("co_author", person=known.co_author)
    if (pull := known.pull) is None:
        return
    checkout = next((it for it in setup.directory.checkouts() if it.pull), None)
    if checkout is None:
        yield fill("pull_elsewhere" if setup.sandbox or not pull.fork else "pull_unconfined", name=pull.name)
    elif checkout.is_on_pull and known.no_push:
        yield fill("pull_no_push", name=pull.name, cause=blocks.wrap("cause", known.no_push))
    elif checkout.is_on_pull:
        yield fill("pull_push", name=pull.name)
    if checkout and pull.fork:
        yield fill("pull_fork")
    if known.briefing:
        yield fill("pull_briefing", name=pull.name, briefing=blocks.wrap("pull-request", known.briefing))


async def compose_steering(setup: TurnSetup, inputs: Sequence[TurnInput]) -> str:
    """For Inputs that join a running turn."""
    files, blocks = await fetch_attachments(setup, inputs), _Blocks()
    fill = Templates(setup.agent.prompts, setup.key("prompts")).fill
    given = (block for item in inputs for block in blocks.of_input(item, files, Context(), mark_of(item)))
    return f"{fill('framing', nonce=blocks.nonce)}\n\n" + fill("steering", inputs="\n\n".join(given))


def _latest(recap: str, room: int | None) -> str:
    """Its last whole lines, since a recap that overflows the model would fail every new session."""
    if room is None or len(recap) <= (room := max(room, MIN_RECAP_CHARS)):
        return recap
    return "[The start is left out.]\n" + recap[-room:].partition("\n")[2]


def _reach(setup: TurnSetup, fill: Callable[..., str]) -> Iterator[str]:
    agent = setup.agent
    if agent.keys:
        lines = (f"- {name}, {key.url_variable}, {key.url}" for name, key in agent.keys.items())
        yield fill("keys", keys="\n".join(lines))
    if setup.sandbox and agent.egress is not None:
        yield fill("egress", hosts=", ".join((*agent.egress, *agent.allow_hosts)) or "none")


def _earlier(place: Earlier, blocks: "_Blocks", fill: Callable[..., str], has_tools: bool) -> Iterator[str]:
    passage = place.passage
    yield blocks.wrap("place", place.title.words, {"thread": place.thread})
    if passage.opener:
        yield blocks.wrap("opener", passage.opener.text, passage.opener.about)
    if passage.before and has_tools:
        yield fill("older", arguments=_json({"thread": place.thread, "before": passage.before}))
    for message in passage.messages:
        yield blocks.wrap("message", message.text, message.about)
    if passage.withheld:
        yield fill("withheld", count=str(passage.withheld))
    if passage.problem:
        yield fill("unreadable", problem=blocks.wrap("problem", passage.problem))


class _Blocks:
    """Text cannot close its block, because the tag is chosen after the text was written."""

    def __init__(self) -> None:
        self.nonce = secrets.token_hex(6)

    def wrap(self, name: str, text: str, about: dict[str, object] | None = None) -> str:
        header = f" {_json(about)}" if about else ""
        return f"<{name}-{self.nonce}{header}>\n{text}\n</{name}-{self.nonce}>"

    def of_input(
        self, item: TurnInput, files: Sequence[Fetched], context: Context, mark: str = ""
    ) -> Iterator[str]:
        about: dict[str, object] = {"id": item.id, "kind": item.kind, "from": item.sender}
        about["authority"] = item.authority
        more = {"at": item.at and iso_time(item.at), "thread": item.thread, "link": item.link, "mark": mark}
        about |= {key: value for key, value in more.items() if value}
        yield self.wrap("input", item.text, about)
        for quote in item.context:
            if quote.relation != "opener" or item.id not in context.has_opener:
                yield self.wrap(
                    "quote", quote.text, {"of": item.id, "as": quote.relation, "from": quote.author}
                )
        for link in context.brought:
            if link.input_id == item.id:
                yield self.of_link(link)
        for file in files:
            if file.input_id == item.id:
                where = f"Saved as {file.path}" if file.path else f"Could not be fetched: {file.problem}"
                yield self.wrap("attachment", where, {"of": item.id, "name": file.name})

    def of_link(self, link: Brought) -> str:
        about: dict[str, object] = {"of": link.input_id, "as": "link", "url": link.url}
        if link.message is None:
            return self.wrap("quote", f"Could not be read: {link.problem}", about)
        return self.wrap("quote", link.message.text, about | {"thread": link.thread} | link.message.about)


def _json(value: object) -> str:
    """People choose their own names, so a name must not be able to end its line or its tag."""
    text = json.dumps(value, ensure_ascii=False)
    return text.translate({ord(char): f"\\u{ord(char):04x}" for char in "<>\x85\u2028\u2029"})
