"""Who may see the panel. Links and sessions are signed with the token, so a new token ends them all."""

import hmac
import ipaddress
import re
import secrets
import time
from typing import Literal
from urllib.parse import urlsplit

from schemas.settings.http import HttpSettings

Purpose = Literal["link", "session"]
LIFETIME_SECONDS: dict[Purpose, int] = {"link": 12 * 3600, "session": 14 * 24 * 3600}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:\[\]]+))(?::\d+)?")


class Keys:
    def __init__(self, token: str) -> None:
        self._token = token

    def issue(self, purpose: Purpose) -> str:
        claim = f"{int(time.time()) + LIFETIME_SECONDS[purpose]}.{secrets.token_urlsafe(6)}"
        return f"{claim}.{self._sign(purpose, claim)}"

    def holds(self, purpose: Purpose, given: str) -> bool:
        claim, _, signature = given.rpartition(".")
        return same(signature, self._sign(purpose, claim)) and int(claim.partition(".")[0]) > time.time()

    def admits(self, secret: str) -> bool:
        return same(secret, self._token) or self.holds("link", secret)

    def csrf(self, session: str) -> str:
        return self._sign("csrf", session)

    def _sign(self, purpose: str, text: str) -> str:
        return hmac.new(self._token.encode(), f"{purpose}:{text}".encode(), "sha256").hexdigest()[:32]


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def sign_in_link(base_url: str, token: str) -> str:
    """A browser sends no fragment, so this reaches neither an access log nor a Referer."""
    return f"{base_url}/#pass={Keys(token).issue('link')}"


def is_our_host(header: str, settings: HttpSettings) -> bool:
    """Any address will do: only a name can be pointed at this machine by someone else's DNS."""
    match = _HOST.fullmatch(header.lower())
    if match is None:
        return False
    name = match[1] or match[2]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        public = urlsplit(settings.public_url or "").hostname or ""
        return name in map(str.lower, ("localhost", settings.host, public, *settings.panel_hosts))
    return True
