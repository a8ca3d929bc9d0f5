"""Puts a Phrase into words for one account: in its language, and in its Channel's markup."""

from collections.abc import Iterable
from contextlib import suppress

from schemas.deployment import Deployment
from schemas.ids import SourceId
from schemas.phrase import Phrase, say
from schemas.phrases.en import PHRASES
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, Edges
from schemas.settings.root import Settings
from schemas.write import Persona
from workflows.rules.commands import is_typed_command
from workflows.rules.story import read_moment

# The parameters that hold what a person, an agent or a model wrote.
_FOREIGN = ("agent", "because", "by", "label", "sender", "target", "text")
_TIMES = ("at", "until")


def word(phrase: Phrase, source: SourceId, deployment: Deployment, edges: Edges) -> str:
    language, params = deployment.settings.language(source), dict(phrase.params)
    if f"{phrase.key}_unnamed" in PHRASES and _has_no_label(params.get("agent", ""), deployment.settings):
        phrase = phrase.model_copy(update={"key": f"{phrase.key}_unnamed"})
    try:
        channel = edges.channel(source)
    except ChannelRefused:  # the account is off, which the attempt to send will say
        return render(phrase, language)
    for name in params.keys() & _FOREIGN:
        params[name] = channel.literal(deployment.mask(params[name]))  # an escaped secret would not be found
    if params.get("thread"):
        params["thread"] = channel.link(params["thread"])
    # A Channel may have `time`, for a timestamp that each reader sees in their own zone.
    if time := getattr(channel, "time", None):
        for name in params.keys() & _TIMES:
            with suppress(ValueError):
                params[name] = time(read_moment(params[name]))
    return render(Phrase(key=phrase.key, params=params), language)


def persona_of(persona: Persona | None, settings: Settings) -> Persona | None:
    """An agent with no label speaks under the bot's name, for which a Channel takes an empty label."""
    if persona is None or not _has_no_label(persona.label, settings):
        return persona
    return Persona(label="", avatar_url=persona.avatar_url) if persona.avatar_url else None


def _has_no_label(name: str, settings: Settings) -> bool:
    """Workflows know such an agent by its id."""
    agents = settings.agents
    return name in agents and not agents[name].label and all(it.label != name for it in agents.values())


def notice_lines(
    phrases: Iterable[Phrase], source: SourceId, deployment: Deployment, edges: Edges
) -> list[str]:
    """Where a command cannot be sent as the phrases show it, a last line says how."""
    lines = [word(phrase, source, deployment, edges) for phrase in phrases]
    account = deployment.settings.accounts.get(source)
    if account and account.keeps_leading_slash:
        in_code = (code for line in lines for code in line.split("`")[1::2])
        if any(map(is_typed_command, in_code)):
            lines.append(word(say("mention_before_command"), source, deployment, edges))
    return lines
