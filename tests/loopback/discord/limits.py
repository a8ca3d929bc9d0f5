"""Discord's rate limits: a bucket for each kind of request in each place, and one for all of a bot's.

Discord publishes only the global number. The others are those that people report from its headers.
"""

import hashlib
import math
import re
import time
from dataclasses import dataclass

from tests.loopback.discord.calls import too_many

QUICK = 20  # how much sooner short windows end in tests, so that a suite does not sit them out
SHORT_SECONDS = 5
GLOBAL = "global"

# By name: requests, in seconds.
LIMITS = {
    GLOBAL: (50, 1),
    "messages": (5, 5),
    "deletions": (5, 1),
    "reactions": (1, 0.25),
    "threads": (50, 300),
    "channel edits": (10, 15),
    "new webhooks": (5, 1),
    "webhook posts": (5, 2),
    "commands": (2, 60),
    "other": (5, 1),  # each route by itself
}
_ROUTES = [
    # Edits have counted against the same bucket as posts, which is the harder case.
    ("POST", "/channels/*/messages", "messages"),
    ("PATCH", "/channels/*/messages/*", "messages"),
    ("DELETE", "/channels/*/messages/*", "deletions"),
    ("PUT", "/channels/*/messages/*/reactions/**", "reactions"),
    ("DELETE", "/channels/*/messages/*/reactions/**", "reactions"),
    ("POST", "/channels/**/threads", "threads"),
    ("PATCH", "/channels/*", "channel edits"),
    ("POST", "/channels/*/webhooks", "new webhooks"),
    ("*", "/webhooks/**", "webhook posts"),
    ("PUT", "/applications/**", "commands"),
]
_PLACE = re.compile(r"/(?:channels|guilds)/\d+|/webhooks/\d+/[^/]+")


@dataclass
class Window:
    ends: float
    used: int = 0

    @property
    def left_seconds(self):
        return math.ceil(max(self.ends - time.monotonic(), 0) * 1000) / 1000


class Limits:
    def __init__(self, speedup):
        self.speedup = speedup
        self.sizes = {
            name: (count, seconds / speedup if seconds <= SHORT_SECONDS and name != GLOBAL else seconds)
            for name, (count, seconds) in LIMITS.items()
        }
        self._windows = {}

    def __str__(self):
        return "; ".join(f"{name}: {count} in {seconds:g} s" for name, (count, seconds) in self.sizes.items())

    def set(self, name, count, seconds):
        """Its buckets start afresh."""
        assert name in self.sizes, name
        self.sizes[name] = count, seconds
        self._windows = {key: window for key, window in self._windows.items() if key[0] != name}

    def enforce(self, call, route, handle):
        """`handle()`'s response with the bucket's headers, or else a 429. Refused requests count too."""
        if call.path.startswith("/interactions/"):
            return handle()
        if "interaction-" not in call.path:  # a token's follow-ups are outside the global limit as well
            everything = self._window(GLOBAL, call.bot)
            everything.used += 1
            if everything.used > self.sizes[GLOBAL][0]:
                return too_many(everything.left_seconds, is_global=True)
        name = next((name for method, path, name in _ROUTES if call.matches(method, path)), "other")
        bucket = f"{call.method} {route}" if name == "other" else name
        place = _PLACE.match(call.path)
        window, count = self._window(name, call.bot, bucket, place and place[0]), self.sizes[name][0]
        window.used += 1
        response = handle() if window.used <= count else too_many(window.left_seconds)
        response.headers.update(
            {
                "X-RateLimit-Bucket": hashlib.sha256(bucket.encode()).hexdigest()[:32],
                "X-RateLimit-Limit": str(count),
                "X-RateLimit-Remaining": str(max(count - window.used, 0)),
                "X-RateLimit-Reset": f"{time.time() + window.left_seconds:.3f}",
                "X-RateLimit-Reset-After": f"{window.left_seconds:.3f}",
            }
        )
        return response

    def _window(self, *key):
        if key not in self._windows or self._windows[key].ends <= time.monotonic():
            self._windows[key] = Window(time.monotonic() + self.sizes[key[0]][1])
        return self._windows[key]
