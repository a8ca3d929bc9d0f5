"""OpenClaw's Discord accounts, and the bindings that give their channels an agent."""

from collections.abc import Collection

from schemas.accounts import DEFAULT_ACCOUNT_ID, normalize_account_id
from schemas.settings.accounts import ThreadBindingSettings
from threadwork.errors import UserError
from threadwork.openclaw.agents import agent_id
from threadwork.openclaw.people import allow_from
from threadwork.openclaw.reading import Node, Tree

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


def discord_of(root: Node, agents: Collection[str]) -> Tree | None:
    top = root["channels"]["discord"]
    if not top:
        return None
    # OpenClaw drops what unlisted people write. By default it would start a turn here, in a Ticket's thread.
    shared = {"guests": "quiet"} | thread_bindings_of(top)
    given = top["accounts"].entries()
    if not given:
        return _account(root, DEFAULT_ACCOUNT_ID, top, agents) | shared
    named = {normalize_account_id(name): own for name, own in given.items()}
    if len(named) < len(given):
        raise UserError(f"Two of {top['accounts'].key} have the same id; rename one, and import again.")
    if top["token"]:
        named.setdefault(DEFAULT_ACCOUNT_ID, top["accounts"][DEFAULT_ACCOUNT_ID])
    # Tokens and people stay out of the top level, from which every account would inherit them.
    return shared | {
        "accounts": {
            name: _account(root, name, own, agents) | thread_bindings_of(own) for name, own in named.items()
        }
    }


def _account(root: Node, name: str, own: Node, agents: Collection[str]) -> Tree:
    top, account = root["channels"]["discord"], Tree()
    off = any([top["enabled"].take().is_off(), own["enabled"].take().is_off()])
    if name == DEFAULT_ACCOUNT_ID:
        account["token"] = (own["token"] or top["token"]).secret("DISCORD_BOT_TOKEN")
    elif own["token"]:
        account["token"] = own["token"].secret(f"DISCORD_{name}_TOKEN")
    else:
        root.advise(f"{own.key} has no token, so it is off.")
    if off or "token" not in account:
        account["enabled"] = False
    account["allowFrom"] = allow_from(root, top, own)
    (own["allowBots"] or top["allowBots"]).leave("Bots are admitted one by one; list their ids in allowBots.")
    if routes := _routes(root, name, agents):
        account["routes"] = [{"channel": channel, "agent": agent} for channel, agent in routes.items()]
    return account


def _routes(root: Node, account: str, agents: Collection[str]) -> dict[str, str]:
    routes: dict[str, str] = {}
    # A binding that names the account comes before one for all accounts.
    for binding in sorted(root["bindings"].items(), key=lambda item: item["match"]["accountId"].value == "*"):
        match, agent = binding["match"], agent_id(binding["agentId"].text())
        whose, peer = match["accountId"].text(), match["peer"]
        if match["channel"].value != "discord" or (whose != "*" and normalize_account_id(whose) != account):
            continue
        channel = peer["id"].text()
        if agent not in agents:
            binding.leave("No agent has this id.")
        elif peer["kind"].value != "channel" or not channel.isdigit() or match["roles"]:
            binding.leave("A route is for a whole channel, by id. What this matched goes to the first agent.")
        elif routes.setdefault(channel, agent) != agent:
            binding.leave("An earlier binding has this channel.")
        else:
            for part in (binding["type"], binding["agentId"], match):
                part.take()
    return routes
