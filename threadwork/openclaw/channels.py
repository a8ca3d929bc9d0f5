"""OpenClaw's accounts on a chat, and the bindings that give their channels an agent."""

import re
from collections.abc import Collection

from pydantic.alias_generators import to_snake

from schemas.accounts import DEFAULT_ACCOUNT_ID, normalize_account_id
from schemas.settings.accounts import ThreadBindingSettings
from threadwork.errors import UserError
from threadwork.openclaw.agents import agent_id
from threadwork.openclaw.chats import Chat
from threadwork.openclaw.reading import Node, Tree, escaped

# Some have had two names there. The later name comes first, and wins.
_THREAD_BINDING_KEYS = {
    "enabled": "enabled",
    "maxAgeHours": "ttlHours",
    "ttlHours": "ttlHours",
    "idleHours": "idleHours",
    "spawnSessions": "spawnSubagentSessions",
    "spawnSubagentSessions": "spawnSubagentSessions",
}


def thread_bindings_of(section: Node) -> Tree:
    found: Tree = {}
    for theirs, ours in _THREAD_BINDING_KEYS.items():
        section["threadBindings"][theirs].carry(found, ours, ThreadBindingSettings)
    return {"threadBindings": found} if found else {}


def section_of(root: Node, chat: Chat, agents: Collection[str]) -> Tree | None:
    top = root["channels"][chat.kind]
    if not top:
        return None
    # OpenClaw drops what unlisted people write. By default it would start a turn here, in a Ticket's thread.
    shared = {"guests": "quiet"} | _bindings(chat, top)
    given = top["accounts"].entries()
    if not given:
        return _account(root, chat, DEFAULT_ACCOUNT_ID, top, agents) | shared
    named = {normalize_account_id(name): own for name, own in given.items()}
    if len(named) < len(given):
        raise UserError(f"Two of {top['accounts'].key} have the same id; rename one, and import again.")
    if all(top[key] for key in chat.credentials):
        named.setdefault(DEFAULT_ACCOUNT_ID, top["accounts"][DEFAULT_ACCOUNT_ID])
    # Tokens and people stay out of the top level, from which every account would inherit them.
    return shared | {
        "accounts": {
            name: _account(root, chat, name, own, agents) | _bindings(chat, own)
            for name, own in named.items()
        }
    }


def _bindings(chat: Chat, section: Node) -> Tree:
    return thread_bindings_of(section) if chat.has_bindings else {}


def _account(root: Node, chat: Chat, name: str, own: Node, agents: Collection[str]) -> Tree:
    top, account = root["channels"][chat.kind], Tree()
    off = any([top["enabled"].take().is_off(), own["enabled"].take().is_off()])
    for key, variable in chat.credentials.items():
        if key == "appId" and isinstance(own[key].value, str):  # it is no secret
            account[key] = escaped(own[key].take().text())
        elif name == DEFAULT_ACCOUNT_ID:
            account[key] = (own[key] or top[key]).secret(variable)
        elif own[key]:
            account[key] = own[key].secret(f"{chat.kind}_{name}_{to_snake(key)}")
        else:
            root.advise(f"{own.key} has no {key}, so it is off.")
            off = True
    if off:
        account["enabled"] = False
    account |= chat.more(top, own)
    account["allowFrom"] = chat.allow_from(root, top, own)
    (own["allowBots"] or top["allowBots"]).leave("Bots are admitted one by one; list their ids in allowBots.")
    if routes := _routes(root, chat, name, agents):
        account["routes"] = [{"channel": channel, "agent": agent} for channel, agent in routes.items()]
    return account


def _routes(root: Node, chat: Chat, account: str, agents: Collection[str]) -> dict[str, str]:
    routes: dict[str, str] = {}
    # A binding that names the account comes before one for all accounts.
    for binding in sorted(root["bindings"].items(), key=lambda item: item["match"]["accountId"].value == "*"):
        match, agent = binding["match"], agent_id(binding["agentId"].text())
        whose, peer = match["accountId"].text(), match["peer"]
        if match["channel"].value != chat.kind or (whose != "*" and normalize_account_id(whose) != account):
            continue
        channel = peer["id"].text()
        if agent not in agents:
            binding.leave("No agent has this id.")
        elif (
            peer["kind"].value not in ("channel", "group")
            or not re.fullmatch(chat.channel, channel)
            or match["roles"]
        ):
            binding.leave("A route is for a whole channel, by id. What this matched goes to the first agent.")
        elif routes.setdefault(channel, agent) != agent:
            binding.leave("An earlier binding has this channel.")
        else:
            for part in (binding["type"], binding["agentId"], match):
                part.take()
    return routes
