"""What people write in one Thread, as a pure function of the random numbers."""

from dataclasses import dataclass, replace
from itertools import count

FEATURES = ("DMs", "edits", "deletions", "files", "long answers", "permissions", "slash commands", "buttons")
HAS = {
    "discord": set(FEATURES),
    "github": {"edits", "deletions", "long answers", "permissions"},
    "feishu": set(FEATURES) - {"slash commands", "buttons"},
    "slack": set(FEATURES) - {"slash commands"},
}
MAX_FOLLOW_UPS = 7
DIRECT_SHARE = 0.15


@dataclass(frozen=True)
class Message:
    token: str  # the agent answers with it. Empty: it was not planned, but a post called for it
    # "ask", "edit", "delete", "allow", "late" (written after the stop), or a command: "stop", "unfocus", "retry"
    kind: str
    listed: bool = True
    mentions: bool = False  # in a DM every message counts as a mention, and has none
    pause: float = 0  # since the message before
    work: str = "0"  # seconds, "long", "ask", or "hold": until the run lets it go on
    # "answers" to all before it, the "work" on the one that holds, that turn's "queue", or a "question"
    waits_for: str = ""
    early: bool = False  # on Discord it is a reply in the channel, which waits for no thread
    direct: bool = False
    via: str = "text"  # or "file", "slash" or "button"
    changes: str = ""  # the token of the request that it edits or deletes

    @property
    def text(self):
        return f"{self.token} {self.work}" if self.kind in ("ask", "edit", "late") else f"/{self.kind}"

    @property
    def features(self):
        used = {
            "DMs": self.direct,
            "edits": self.kind == "edit",
            "deletions": self.kind == "delete",
            "files": self.via == "file",
            "long answers": self.work == "long",
            "permissions": self.kind == "allow",
            "slash commands": self.via == "slash",
            "buttons": self.via == "button",
        }
        return [feature for feature in FEATURES if used[feature]]


class Writer:
    def __init__(self, random):
        self.random, self._numbers = random, count(1)
        self._decks = {service: [] for service in HAS}

    def script(self, service):
        """The endings are dealt like cards, so each comes up on every service."""
        random, deck = self.random, self._decks[service]
        if not deck:
            deck += [*self._endings(service), *[self._plain] * 2]
            random.shuffle(deck)
        direct = "DMs" in HAS[service] and random.random() < DIRECT_SHARE
        script = deck.pop()(service, self._talk(service, random.randint(0, MAX_FOLLOW_UPS)))
        return _in_direct(script) if direct else script

    def each_script(self, service):
        scripts = [ending(service, [self._request(work="0")]) for ending in self._endings(service)]
        file = self._message("ask", via="file", mentions=False, work="0")
        if "files" in HAS[service]:
            scripts.append(self._plain(service, [self._request(), file]))
            scripts.append(
                _in_direct(self._changed_in_time("edit")(service, [self._request(), self._again(file)]))
            )
        return scripts

    def stranger(self, service, talk=()):
        return (self._request(listed=False),)

    def bait(self, service, fault):
        if fault == "kill agent":
            return self._plain(service, [self._request(work="hold")])
        asks = [self._request(work="0"), self._message("ask", pause=0.5, work="0")]
        if fault == "duplicate events":  # they come during this last turn, while the Thread is still bound
            asks.append(self._message("ask", pause=0, work="2", waits_for="answers"))
        return self._plain(service, asks)

    def _message(self, kind, **fields):
        random = self.random
        usual = {
            "pause": random.choice((0, 0.2, random.uniform(0, 6), random.uniform(0, 6))),
            "work": random.choice(("0", "0", "0", "0.5", "2", "5")),
            "mentions": kind == "ask" and random.random() < 0.3,
        }
        return Message(f"m{next(self._numbers)}", kind, **usual | fields)

    def _again(self, message):
        return replace(message, token=f"m{next(self._numbers)}")

    def _request(self, **fields):
        return self._message("ask", mentions=True, pause=0, **fields)

    def _change(self, kind, original, **fields):
        return self._message(kind, changes=original.token, mentions=original.mentions, **fields)

    def _ways(self, service):
        """To give a command."""
        return ["text", *["slash"] * ("slash commands" in HAS[service])]

    def _command(self, service, kind, **fields):
        return self._message(kind, via=self.random.choice(self._ways(service)), **fields)

    def _talk(self, service, follow_ups):
        """A request and what follows it. An edit or a deletion here races the turn for its message."""
        random, talk = self.random, [self._request()]
        for _ in range(follow_ups):
            roll, last = random.random(), talk[-1]
            if roll < 0.2 and last.kind == "ask" and last.listed and last.via == "text":
                talk.append(self._change("edit" if roll < 0.1 or last is talk[0] else "delete", last))
            elif roll > 0.88 and "files" in HAS[service]:
                talk.append(self._message("ask", via="file", mentions=False))
            else:
                talk.append(self._message("ask", listed=random.random() > 0.15))
        if random.random() < 0.1:
            talk.insert(1, self._command(service, "stop", listed=False))
        return talk

    def _endings(self, service):
        ways = [*self._ways(service), *["button"] * ("buttons" in HAS[service])]
        return [
            self.stranger,
            self._stop_that_races_its_request,
            self._stop_that_races_an_answer,
            *map(self._stop_of_a_turn, ways),
            *map(self._changed_in_time, ("edit", "delete")),
            self._permission,
            self._long_answer,
        ]

    def _plain(self, service, talk):
        if service != "discord":
            return tuple(talk)
        return (*talk, self._command(service, "unfocus", pause=0, waits_for="answers"))

    def _stop_that_races_its_request(self, service, talk):
        return self._request(work="hold"), self._message("stop", pause=self.random.uniform(0, 1), early=True)

    def _stop_that_races_an_answer(self, service, talk):
        return (*talk, self._message("ask", waits_for="answers"), self._command(service, "stop"))

    def _stop_of_a_turn(self, via):
        def ending(service, talk):
            """An unlisted person may try first, and somebody talks on."""
            turn = self._message("ask", work="hold", waits_for="answers")
            stop = self._message("stop", waits_for="work", via=via)
            tries = [self._again(replace(stop, listed=False))] * (via == "button")
            return (*talk, turn, *tries, stop, self._message("late", listed=self.random.random() < 0.5))

        return ending

    def _changed_in_time(self, kind):
        def ending(service, talk):
            """Two requests wait behind a turn, and the first is changed."""
            turn = self._message("ask", work="hold", waits_for="answers")
            first, second = self._message("ask", waits_for="work"), self._message("ask", pause=0)
            change = self._change(kind, first, waits_for="queue", pause=1)
            return self._plain(service, [*talk, turn, first, second, change])

        return ending

    def _permission(self, service, talk):
        """An unlisted person is the first to say yes."""
        via = "button" if "buttons" in HAS[service] else "text"
        allows = [self._message("allow", listed=it, via=via, waits_for="question") for it in (False, True)]
        return self._plain(service, [*talk, self._message("ask", work="ask", waits_for="answers"), *allows])

    def _long_answer(self, service, talk):
        return self._plain(service, [*talk, self._message("ask", work="long")])


def _in_direct(script):
    """Nobody else writes there, nothing is bound, and a message after a stop would be a new request."""
    first, *rest = script
    rest = [it for it in rest if it.listed and it.kind not in ("late", "unfocus")]
    return tuple(replace(it, direct=True, early=False, mentions=it.kind == "ask") for it in (first, *rest))
