"""What differs between the chats that both OpenClaw and Threadwork have."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from threadwork.openclaw import people
from threadwork.openclaw.reading import NAME, Node, Tree, escaped

_DOMAINS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}


def _nothing_more(top: Node, own: Node) -> Tree:
    return {}


@dataclass(frozen=True)
class Chat:
    kind: str
    name: str
    credentials: Mapping[str, str]  # by key, the variable in which OpenClaw looks for the default account's
    user: re.Pattern[str]  # its groups hold the id
    in_groups: people.InGroups
    groups: str  # the key that lists them
    channel: str  # the pattern of a route's id
    has_bindings: bool = True
    more: Callable[[Node, Node], Tree] = _nothing_more

    def allow_from(self, root: Node, top: Node, own: Node) -> list[str]:
        """An account's key replaces the whole of the same key above it."""
        groups = own[self.groups] or top[self.groups]
        in_groups = (
            self.in_groups(self.user, groups, top, own) if people.has_groups(root, top, own, groups) else ()
        )
        found = list(dict.fromkeys([*people.in_dms(self.user, top, own), *in_groups]))
        if found:
            root.advise(
                f"allowFrom holds in DMs and in every channel that the bot can see; limit those in {self.name}."
            )
        else:
            root.advise(f"{own.key} admits nobody; add {self.name} ids to its allowFrom.")
        return found


def _feishu(top: Node, own: Node) -> Tree:
    if (mode := own["connectionMode"] or top["connectionMode"]).take().text() == "webhook":
        mode.advise(f"{own.key} used webhooks; have the app receive its events by long connection.")
    domain = own["domain"] or top["domain"]
    url = _DOMAINS.get(domain.take().text(), domain.text())
    return {"domain": escaped(url)} if url else {}


def _slack(top: Node, own: Node) -> Tree:
    (own["mode"] or top["mode"]).take()
    top.advise(
        "The Slack app needs Socket Mode, and Threadwork's scopes; `threadwork doctor` names those that it lacks."
    )
    return {}


CHATS = (
    Chat(
        "discord",
        "Discord",
        {"token": "DISCORD_BOT_TOKEN"},
        re.compile(rf"(?:discord:|user:)?([0-9]+|\$\{{{NAME}\}})|<@!?([0-9]+)>"),
        people.in_guilds,
        groups="guilds",
        channel="[0-9]+",
    ),
    Chat(
        "feishu",
        "Feishu",
        {"appId": "FEISHU_APP_ID", "appSecret": "FEISHU_APP_SECRET"},
        re.compile(r"(?:feishu:|lark:|user:)?(ou_\w+)"),
        people.in_feishu_groups,
        groups="groups",
        channel=r"oc_\w+",
        has_bindings=False,
        more=_feishu,
    ),
    Chat(
        "slack",
        "Slack",
        {"botToken": "SLACK_BOT_TOKEN", "appToken": "SLACK_APP_TOKEN"},
        re.compile(r"(?:slack:|user:)?([UW][A-Z0-9]{2,})|<@([UW][A-Z0-9]{2,})>"),
        people.in_slack_channels,
        groups="channels",
        channel="[CG][A-Z0-9]{2,}",
        more=_slack,
    ),
)
