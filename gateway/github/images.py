"""The images that people attach. A private repository's are given out only by a link that lasts minutes."""

import html
import re
from pathlib import Path
from urllib.parse import urlsplit

from gateway.github.api import Api, Missing
from schemas.ports import ChannelRefused
from schemas.trigger import MAX_ATTACHMENT_BYTES, Attachment

MAX_IMAGES = 10  # of one message

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IMAGE = re.compile(
    r"""(?:!\[[^\]\n]{0,300}\]\(|<img\b[^<>]{0,500}?\bsrc=["'])"""
    rf"""https?://[^\s"'()<>]{{1,200}}?({_UUID})(\.\w{{3,4}})?""",
    re.IGNORECASE,
)
_SOURCE = re.compile(r'<img\b[^<>]*?\ssrc="([^"]+)"')


def images_in(*texts: tuple[str, str]) -> tuple[Attachment, ...]:
    """Each text comes with its path in the API."""
    found = {match[1].lower(): (path, match[2]) for path, body in texts for match in _IMAGE.finditer(body)}
    return tuple(
        Attachment(name=f"{asset}{suffix or '.png'}", ref={"in": path, "asset": asset})
        for asset, (path, suffix) in list(found.items())[:MAX_IMAGES]
    )


async def download(api: Api, attachment: Attachment, to: Path) -> None:
    try:
        rendered = await api.rendered(attachment.ref["in"])
    except Missing:
        rendered = ""
    links = (html.unescape(link) for link in _SOURCE.findall(rendered))
    link = next((it for it in links if attachment.ref["asset"] in it and _is_githubs(it, api.site)), None)
    if link is None:
        raise ChannelRefused("GitHub no longer has this image in that comment; attach it again.")
    await api.save(link, to, MAX_ATTACHMENT_BYTES)


def _is_githubs(link: str, site: str) -> bool:
    """Anyone can write an image's address, and the worker must not be sent to just any."""
    found, own = urlsplit(link), urlsplit(site)
    host = f".{found.hostname}"
    return found.scheme == own.scheme and host.endswith((f".{own.hostname}", ".githubusercontent.com"))
