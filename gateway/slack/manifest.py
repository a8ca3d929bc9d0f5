"""The app that a team makes for itself. Slack slows the history of an app that is shared to one page a minute."""

import json
from urllib.parse import quote

_KINDS = ("channels", "groups", "im", "mpim")
# Each with what is missing without it.
NEEDED_SCOPES = {
    "chat:write": "answering",
    "app_mentions:read": "hearing mentions",
    **{f"{kind}:history": "hearing and reading conversations" for kind in _KINDS},
    **{f"{kind}:read": "catching up" for kind in _KINDS},
}
USEFUL_SCOPES = {
    "chat:write.customize": "agents' own names in bound threads",
    "reactions:write": "receipts",
    "files:read": "reading attachments",
    "files:write": "sending files",
    "users:read": "people's names",
    "usergroups:read": "user groups",
}

MANIFEST = {
    "display_information": {"name": "Threadwork"},
    "features": {
        "bot_user": {"display_name": "threadwork", "always_online": True},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
    },
    "oauth_config": {"scopes": {"bot": [*NEEDED_SCOPES, *USEFUL_SCOPES]}},
    "settings": {
        "event_subscriptions": {"bot_events": ["app_mention", *(f"message.{kind}" for kind in _KINDS)]},
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
        "token_rotation_enabled": False,
    },
}
CREATE_APP = "https://api.slack.com/apps?new_app=1&manifest_json=" + quote(
    json.dumps(MANIFEST, separators=(",", ":")), safe=""
)
