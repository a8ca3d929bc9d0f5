"""Puts a Phrase into words for one account: in its language, and in its Channel's markup."""

from schemas.deployment import Deployment
from schemas.ids import SourceId
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, Edges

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
