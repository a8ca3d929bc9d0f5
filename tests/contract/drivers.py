"""The stand-ins, as the contract's Drivers. A Source of a new kind joins it with one class here."""

from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.feishu.server import LoopbackFeishu
from tests.loopback.github.people import pings
from tests.loopback.github.server import LoopbackGitHub
from tests.loopback.slack.server import LoopbackSlack


class Discord(LoopbackDiscord):
    posting = ("POST", "/channels/*/messages")
    nowhere = "41771983423143937"
    impatient = {"silenceSeconds": 1}

    def __init__(self):
        super().__init__(heartbeat_seconds=0.2)
        self.mentions = f"@everyone @here {self.alice.mention}"

    def account(self):
        return self.config(allowFrom=[self.alice.id])

    def ask(self, text):
        self._last = self.start_thread(self.alice, self.general)
        return self.add(text)

    def add(self, text):
        return self.mention(self.alice, self._last, text)

    def chatter(self, text):
        self.post(self.alice, self.general, text)

    def repeat(self, message):
        self.emit_message(message)

    def place(self):
        return self.general.id

    def answer(self, text):
        self.reply(self.alice, self.posts()[-1], text)

    def cut(self):
        self.go_silent()

    def refuse(self):
        return self.fail(*self.posting, 403, code=50013, times=None)

    def said(self):
        return [post.content for post in self.posts()]

    def pinged(self):
        return [who for post in self.posts() for who in post.pings]


class GitHub(LoopbackGitHub):
    posting = ("POST", "/repos/*/*/issues/*/comments")
    nowhere = "acme/web#404"
    impatient = {}
    mentions = "@alice @acme/everyone"

    def account(self):
        return self.config(allowFrom=[self.alice.id], pollSeconds=0.03)

    def ask(self, text):
        self._last = self.open_issue(self.alice)
        return self.add(text)

    def add(self, text):
        return self.mention(self.alice, self._last, text)

    def chatter(self, text):
        self.post(self.alice, self.open_issue(self.alice), text)

    def repeat(self, message):
        self.post(self.bot, message.issue, "Any change has the whole conversation read again.")

    def place(self):
        return self.open_issue(self.alice).name

    def answer(self, text):
        self.mention(self.alice, self.posts()[-1].issue, text)

    def cut(self):
        self.drop("GET", "/repos/**", times=None, accept=False)

    def refuse(self):
        return self.fail(*self.posting, 403, times=None)

    def said(self):
        return [post.body.partition("-->\n\n")[2] for post in self.posts()]

    def pinged(self):
        return [who for post in self.posts() for who in pings(post.body)]


class Feishu(LoopbackFeishu):
    posting = ("POST", "/im/v1/messages/*/reply")
    nowhere = "oc_gone"
    impatient = {"silenceSeconds": 1}

    def __init__(self):
        super().__init__()
        self.mentions = f'<at user_id="all"></at> <at id={self.alice.id}></at>'

    def account(self):
        return self.config(allowFrom=[self.alice.id])

    def ask(self, text):
        self._last = self.mention(self.alice, self.general, text)
        return self._last

    def add(self, text):
        return self.mention(self.alice, self._last, text, in_topic=True)

    def chatter(self, text):
        self.post(self.alice, self.general, text)

    def repeat(self, message):
        self.emit_message(message)

    def place(self):
        return self.general.id

    def answer(self, text):
        self.post(self.alice, self.posts()[-1], text)

    def cut(self):
        self.go_silent()

    def refuse(self):
        return self.fail(*self.posting, 400, code=230035, times=None)

    def said(self):
        return [post.text for post in self.posts()]

    def pinged(self):
        return [who for post in self.posts() for who in post.pings]


class Slack(LoopbackSlack):
    posting = ("POST", "/chat.postMessage")
    nowhere = "C0GONE"
    impatient = {"silenceSeconds": 1}

    def __init__(self):
        super().__init__()
        self.mentions = f"<!channel> <!here|here> @everyone <!subteam^S0ONCALL> `{self.alice.mention}`"

    def account(self):
        return self.config(allowFrom=[self.alice.id])

    def ask(self, text):
        self._last = self.mention(self.alice, self.general, text)
        return self._last

    def add(self, text):
        return self.mention(self.alice, self._last, text)

    def chatter(self, text):
        self.post(self.alice, self.general, text)

    def repeat(self, message):
        self.emit_message(message)

    def place(self):
        return self.general.id

    def answer(self, text):
        self.post(self.alice, self.posts()[-1], text)

    def cut(self):
        self.go_silent()

    def refuse(self):
        return self.fail(*self.posting, error="restricted_action", times=None)

    def said(self):
        return [post.text for post in self.posts()]

    def pinged(self):
        return [who for post in self.posts() for who in post.pings]


DRIVERS = {"discord": Discord, "github": GitHub, "feishu": Feishu, "slack": Slack}
