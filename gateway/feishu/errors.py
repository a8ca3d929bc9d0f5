"""What Feishu's codes mean: whether to try again, and if not, what a person can do."""

import httpx

from gateway.kit.errors import PlaceGone
from schemas.base import headline
from schemas.phrases.render import worded
from schemas.ports import ChannelRefused, ChannelUnavailable, FormattingRefused

STALE_TOKEN = 99991663
LIMITED_SECONDS = 1.0  # where Feishu does not say how long

_APP_LIMITED, _CHAT_LIMITED = 99991400, 230020
_QUOTA_SPENT = 99991403
_STILL_SENDING = 230049


class Gone(PlaceGone):
    """The message or its topic no longer exists."""


class QuotaSpent(ChannelRefused):
    pass


class MissingScope(ChannelRefused):
    pass


class NoTopics(ChannelRefused):
    pass


_REFUSALS: list[tuple[tuple[int, ...], type[ChannelRefused], str]] = [
    ((230011, 230019, 230050, 230110, 231003), Gone, "feishu_recalled"),
    ((230002, 232009, 232011), PlaceGone, "feishu_not_in_chat"),
    ((230071, 230072), NoTopics, "feishu_no_topics"),
    ((230001, 230025, 230099), FormattingRefused, "feishu_malformed"),
    ((230006,), ChannelRefused, "feishu_no_bot"),
    ((230013,), ChannelRefused, "feishu_not_available"),
    ((230018, 230035), ChannelRefused, "feishu_muted"),
    ((230027, 99991672), MissingScope, "feishu_missing_scope"),
    ((230022, 230028), ChannelRefused, "feishu_filtered"),
]


def error_for(response: httpx.Response, code: int | None, message: str) -> Exception:
    """`code` is None for an answer that is not Feishu's own, such as a proxy's."""
    said = f"({code or f'HTTP {response.status_code}'}: {headline(message, 300)})"
    if code == _QUOTA_SPENT:  # it comes as a 429, but no pause helps
        return QuotaSpent(worded("feishu_quota", said=said))
    if code == _CHAT_LIMITED:  # the headers are about the app's own window, which still has room
        return ChannelUnavailable(f"Feishu asks for a pause {said}.", LIMITED_SECONDS)
    if code == _APP_LIMITED or response.status_code == 429:
        reset = response.headers.get("x-ogw-ratelimit-reset", "")
        seconds = float(reset) if reset.isdecimal() else LIMITED_SECONDS
        return ChannelUnavailable(f"Feishu asks for a pause {said}.", seconds)
    for codes, kind, cause in _REFUSALS:
        if code in codes:
            return kind(worded(cause, said=said))
    if code in (None, _STILL_SENDING, STALE_TOKEN) or response.is_server_error:
        return ChannelUnavailable(f"Feishu is not available {said}.")
    return ChannelRefused(worded("feishu_refused", said=said))
