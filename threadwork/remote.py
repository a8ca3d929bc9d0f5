"""A server on another machine, which the command line reaches by its URL and token alone."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from threadwork.errors import UserError

URL_VARIABLE = "THREADWORK_URL"
TOKEN_VARIABLE = "THREADWORK_TOKEN"


@dataclass(frozen=True)
class Remote:
    url: str
    token: str = field(repr=False)


def remote_of(url: str | None, token: str | None) -> Remote | None:
    """None without a URL: the command is then for this machine's own deployment."""
    if not url:
        return None
    url = url.strip().rstrip("/").removesuffix("/v1")
    if not _is_plain(url):
        # It is not quoted, since a panel's sign-in link has a secret in it.
        raise UserError("The URL is not a server's address; give one such as https://threadwork.example.com.")
    if not (token := (token or "").strip("\ufeff \t\r\n")):
        raise UserError(
            f"A URL needs its token; set {TOKEN_VARIABLE} or --token to the server's http.token, "
            "or to the file http.token in its state directory."
        )
    if not token.isprintable():
        raise UserError("The token has a line break or another control character; copy it again.")
    return Remote(url, token)


def _is_plain(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = parts.hostname and parts.port != 0
    except ValueError:
        return False
    more = parts.username or parts.query or parts.fragment or url.split() != [url]
    return bool(parts.scheme in ("http", "https") and has_host and not more and url.isprintable())
