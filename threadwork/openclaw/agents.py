"""OpenClaw's agents, with their models or ACP harnesses."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from schemas.accounts import normalize_account_id
from schemas.settings.agents import AgentSettings
from threadwork.errors import UserError
from threadwork.openclaw.reading import Node, Tree, escaped
from threadwork.setup.presets import PRESETS

_STAND_IN = "opencode"
_APIS = {"anthropic-messages": "anthropic", "openai-completions": "openai-chat", "openai-responses": "openai"}
# The providers that OpenClaw knows without an entry under `models`: their API and address.
_PROVIDERS = {
    "anthropic": ("anthropic", None),
    "ollama": ("openai-chat", "http://127.0.0.1:11434/v1"),
    "openai": ("openai", None),
    "openrouter": ("openai-chat", "https://openrouter.ai/api/v1"),
}


def agent_id(given: str) -> str:
    """OpenClaw normalises agents' ids as it does accounts'."""
    return normalize_account_id(given or "main")


def agents_of(root: Node) -> dict[str, Tree]:
    """The default agent first."""
    section = root["agents"]
    named = [(entry["id"].take().text(), entry) for entry in section["list"].items()]
    named += section["entries"].entries().items()
    named.sort(key=lambda pair: pair[1]["default"].take().value is not True)
    entries = {agent_id(name): entry for name, entry in named}
    if len(entries) < len(named):
        raise UserError("Two of its agents have the same id; rename one, and import again.")
    entries = entries or {"main": section["entries"]["main"]}
    return {name: _agent(root, name, entry, set(entries)) for name, entry in entries.items()}


def _agent(root: Node, name: str, entry: Node, known: set[str]) -> Tree:
    defaults, runtime = root["agents"]["defaults"], entry["runtime"]
    if runtime["type"].take().value == "acp":
        agent = _on_harness(runtime["acp"]["agent"] or root["acp"]["defaultAgent"], name)
    else:
        agent = _on_model(root, entry["model"] or defaults["model"])
    if agent is None:
        agent = _as_preset(_STAND_IN)
        root.advise(f"agents.{name} has no model or harness that carries over, so it runs {_STAND_IN}.")
    elif agent["executor"] == "acp":
        root.advise(f"agents.{name} runs {agent['command'][0]}; install it, and pass its login with `env`.")

    for label in (entry["identity"]["name"], entry["name"]):
        label.carry(agent, "label", AgentSettings)
    if (avatar := entry["identity"]["avatar"]).text().startswith(("https://", "http://")):
        avatar.carry(agent, "avatarUrl", AgentSettings)
    else:
        avatar.leave("A persona's picture must be a URL.")
    defaults["timeoutSeconds"].carry(agent, "timeoutSeconds", AgentSettings)
    for other in (entry["subagents"]["allowAgents"] or defaults["subagents"]["allowAgents"]).items():
        if (wanted := "*" if other.value == "*" else agent_id(other.text())) in known | {"*"}:
            agent.setdefault("allowAgents", []).append(wanted)
            other.take()
        else:
            other.leave("No agent has this id.")
    for limits in (entry["sandbox"], defaults["sandbox"], entry["tools"], root["tools"]):
        limits.leave("Its limits no longer apply; see `sandbox` and `permissions` of each agent.")
    return agent


def _on_harness(harness: Node, name: str) -> Tree | None:
    if (preset := harness.text().lower() or name) in PRESETS:
        harness.take()
        return _as_preset(preset)
    harness.leave(f"Only {', '.join(PRESETS)} are known; give its command by hand.")
    return None


def _as_preset(name: str) -> Tree:
    preset = PRESETS[name]
    agent: Tree = {"executor": "acp", "command": list(preset.command)}
    if preset.variables:
        agent["env"] = {key: {"value": it.value, "secret": False} for key, it in preset.variables.items()}
    return agent


def _on_model(root: Node, model: Node) -> Tree | None:
    model = model["primary"] if isinstance(model.value, dict) else model
    catalog = root["agents"]["defaults"]["models"].entries()
    aliases = {entry["alias"].text(): name for name, entry in catalog.items() if entry["alias"]}
    provider, _, name = aliases.get(model.text(), model.text()).partition("/")
    own = root["models"]["providers"][provider]
    api, url = _PROVIDERS.get(provider, (None, None))
    native_ollama = own["api"].value == "ollama"
    if own["api"]:
        api = "openai-chat" if native_ollama else _APIS.get(own["api"].text())
    url = own["baseUrl"].text().rstrip("/") or url
    if url and (native_ollama or provider == "ollama"):
        url = url.removesuffix("/v1") + "/v1"
    # Without its own address, another provider's key would be sent to the maker of the API.
    reachable = url.startswith(("http://", "https://")) and "@" not in url if url else provider in _PROVIDERS
    if not (name and api and reachable):
        model.leave(
            "It names no provider with an Anthropic or OpenAI API at a plain http(s) address. If its provider has "
            "one, give the agent `executor: builtin`, with `model`, `baseUrl` and `apiKey`."
        )
        return None
    for used in (model, own["api"], own["baseUrl"]):
        used.take()
    agent: Tree = {"executor": "builtin", "model": escaped(f"{api}:{name}")}
    if url:
        agent["baseUrl"] = escaped(url)
    if own["apiKey"]:
        agent["apiKey"] = own["apiKey"].secret(f"{provider}_API_KEY")
    elif url and _is_local(url) and provider not in ("anthropic", "openai"):
        root.advise(f"The provider {provider} gets no key; if its server wants one, set the agent's apiKey.")
    else:
        agent["apiKey"] = variable = own["apiKey"].secret(f"{provider}_API_KEY")
        root.advise(
            f"The provider {provider} has no apiKey in this file; OpenClaw takes it from an auth profile or a "
            f"variable. Set {variable[2:-1]} to an API key, since a subscription's login does not carry over."
        )
    return agent


def _is_local(url: str) -> bool:
    """On this machine or its network, where a server mostly takes no key."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".internal", ".localhost"))
