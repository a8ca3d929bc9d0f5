"""The standard proxy variables, for client libraries that take only a proxy's address."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_AS_HTTP = {"ws": "http", "wss": "https"}


def proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, unless NO_PROXY has the host."""
    target, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(_AS_HTTP.get(target.scheme, target.scheme)) or proxies.get("all")
    if not proxy or proxy_bypass(target.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
