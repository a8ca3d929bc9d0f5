"""Puts a Phrase into words for one account: in its language, and in its Channel's markup."""

from collections.abc import Iterable

from schemas.deployment import Deployment
from schemas.ids import SourceId
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, Edges
from workflows.rules.commands import is_typed_command

# The parameters that hold what a person, an agent or a model wrote.
_FOREIGN = ("agent", "because", "by", "label", "sender", "target", "text")


def word(phrase: Phrase, source: SourceId, deployment: Deployment, edges: Edges) -> str:
    language, params = deployment.settings.language(source), dict(phrase.params)
    try:
        channel = edges.channel(source)
    except ChannelRefused:  # the account is off, which the attempt to send will say
        return render(phrase, language)
    for name in params.keys() & _FOREIGN:
        params[name] = channel.literal(deployment.mask(params[name]))  # an escaped secret would not be found
    if params.get("thread"):
        params["thread"] = channel.link(params["thread"])
    return render(say(phrase.key, **params), language)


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
