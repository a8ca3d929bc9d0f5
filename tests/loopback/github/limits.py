"""GitHub's rate limits, at their documented sizes. Each is a user's or an installation's, whatever the token."""

from collections import Counter, defaultdict, deque
from contextlib import contextmanager
from dataclasses import dataclass

from tests.loopback.github.model import ApiError

MINUTE, HOUR = 60, 3600
MAX_IN_FLIGHT = 100
POINTS_PER_MINUTE = {
    "core": 900,
    "graphql": 2_000,
    "search": 30,
}  # for one endpoint; an answer of 304 counts too
WRITE_POINTS = 5
CREATIONS = {MINUTE: 80, HOUR: 500}
SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


@dataclass
class Budget:
    resets: int
    used: int = 0


def _resource(call):
    return {"/graphql": "graphql", "/search/issues": "search"}.get(call.path, "core")


def _writes(call):
    return call.body["query"].startswith("mutation") if call.path == "/graphql" else call.method != "GET"


class Limits:
    quota = 5_000

    def __init__(self, now):
        self._now, self._budgets, self._windows, self._in_flight = now, {}, defaultdict(deque), 0
        self.spent_for = None  # seconds, from the next request on
        self.refusals = Counter()

    @property
    def used(self):
        return sum(budget.used for (_, resource), budget in self._budgets.items() if resource == "core")

    def _budget(self, call):
        key = call.bot, _resource(call)
        if key not in self._budgets or self._now() >= self._budgets[key].resets:
            self._budgets[key] = Budget(self._now() + HOUR)
        return self._budgets[key]

    @contextmanager
    def in_flight(self):
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1

    def admit(self, call, route):
        budget, resource = self._budget(call), _resource(call)
        if self.spent_for:
            budget.used, budget.resets, self.spent_for = self.quota, self._now() + self.spent_for, None
        if budget.used >= self.quota:
            self.refusals["quota"] += 1
            raise ApiError(200 if resource == "graphql" else 403, "API rate limit exceeded")
        if self._in_flight > MAX_IN_FLIGHT:
            self._refuse("concurrency", MINUTE)
        points = WRITE_POINTS if _writes(call) else 1
        costs = [("points", route, MINUTE, POINTS_PER_MINUTE[resource], points)]
        if _writes(call) and not call.path.startswith("/app"):
            costs += [("creations", None, seconds, most, 1) for seconds, most in CREATIONS.items()]
        self._spend(call.bot, costs)

    def _spend(self, who, costs):
        """From every window, or from none."""
        now = self._now()
        for name, endpoint, seconds, most, cost in costs:
            window = self._windows[who, endpoint, seconds]
            while window and window[0] <= now - seconds:
                window.popleft()
            if len(window) + cost > most:
                self._refuse(name, window[cost - 1] + seconds - now)
        for _, endpoint, seconds, _, cost in costs:
            self._windows[who, endpoint, seconds].extend([now] * cost)

    def _refuse(self, name, seconds):
        self.refusals[name] += 1
        raise ApiError(403, SECONDARY, {"Retry-After": str(seconds)})

    def charge(self, call):
        self._budget(call).used += 1

    def headers(self, call):
        budget = self._budget(call)
        values = {"Limit": self.quota, "Remaining": self.quota - budget.used, "Used": budget.used}
        values |= {"Reset": budget.resets, "Resource": _resource(call)}
        return {f"X-RateLimit-{name}": str(value) for name, value in values.items()}
