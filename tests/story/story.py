"""One piece of work from start to end, as a team sees it on Discord. A test checks it, and `make demo` shows it."""

from tests.discord.team import BOUND
from tests.loopback.git import LoopbackGit
from tests.story.stage import Slow

LABEL = "Coder"
FILES = {
    "slugify/core.py": 'def slugify(text):\n    return text.lower().replace(" ", "_")\n',
    "slugify/legacy.py": 'def old_slug(text):\n    return text.lower().replace(" ", "_")\n',
    "check.py": "from slugify.core import slugify\n\n"
    'assert slugify("Hello World") == "hello-world", slugify("Hello World")\nprint("1 passed")\n',
}
CHECK = "python3 -B check.py"
PLAN = ("See it fail", "Use hyphens", "Check again")
CORRECTION = "Wait, don't touch legacy.py. Old links depend on it."
ANSWER = "`slugify()` now joins words with hyphens, and the check passes. I left `legacy.py` alone."
NOTE = "Never change slugify/legacy.py: old links depend on it."
JOB = {"name": "Open pull requests", "cron": "0 9 * * mon-fri", "timeZone": "Europe/Berlin"}


def config_for(agent, discord, remote: LoopbackGit):
    for name, text in FILES.items():
        remote.commit("main", text.rstrip(), name)
    own = {
        "label": LABEL,
        "repo": str(remote.path),
        "permissions": {"default": "ask", "allow": ["read", "edit"]},
    }
    return {
        "agents": {"main": agent.settings | own},
        "channels": {"discord": discord.config(allowFrom=[discord.alice.id], threadBindings=BOUND)},
        "session": {"statusAfterSeconds": 0.01},
    }


class Story:
    """`screen` is told what there is to see: see `Screen` in tests/demo.py."""

    def __init__(self, discord, agent, screen):
        self.discord, self.agent, self.screen, self.model = discord, agent, screen, agent.model

    async def tell(self):
        for part in (
            self.ask,
            self.allow,
            self.watch_and_steer,
            self.read_the_log,
            self.remember,
            self.schedule,
        ):
            await part()

    async def ask(self):
        discord, agent = self.discord, self.agent
        self.model.will(
            agent.plan(*PLAN, done=0),
            agent.shell(CHECK, "I will run the check first."),
            agent.plan(*PLAN, done=1),
            agent.edit("slugify/core.py", '"_"', '"-"'),
            Slow(agent.shell("sed -i s/_/-/ slugify/legacy.py")),
            agent.plan(*PLAN, done=2),
            agent.shell(CHECK, "Understood: legacy.py stays as it is."),
            agent.plan(*PLAN, done=3),
            ANSWER,
        )
        request = discord.mention(
            discord.alice, discord.general, "Slugs should have hyphens, not underscores"
        )
        await discord.until(lambda: request.reactions)
        self.screen.show(request)
        self.screen.note("Alice is on the allow-list, so her request opens a Ticket and gets a thread.")
        self.thread = await discord.thread_of(request)

    async def allow(self):
        await self._press(await self._post(CHECK, having="Allow for this task"), "Allow for this task")

    async def watch_and_steer(self):
        discord = self.discord
        await self.model.is_thinking()
        status = await self._post("Edited `slugify/core.py`")
        self.screen.note("That status is edited in place. The model is about to change legacy.py too.")
        message = discord.post(discord.alice, self.thread, CORRECTION)
        await discord.until(lambda: "👀" in message.reactions or "not read yet" in status.content)
        self.model.let_go()
        await discord.until(lambda: list(message.reactions) == ["👀"])
        self.screen.show(message)
        self.screen.note("It joined the running turn. The second check was not asked about.")
        await self._post(ANSWER)

    async def read_the_log(self):
        self.screen.show(self.discord.post(self.discord.alice, self.thread, "/log"))
        await self._post("in turn 1 of")

    async def remember(self):
        self.screen.show(self.discord.post(self.discord.alice, self.thread, f"/remember {NOTE}"))
        await self._post("/forget")

    async def schedule(self):
        discord = self.discord
        proposal = self.agent.tool("propose_job", **JOB, task="Summarise the open pull requests.")
        self.model.will(proposal, "I have proposed it. It starts once you accept.")
        self.screen.note("A new request is a new Ticket, whose agent is given that note.")
        request = discord.mention(
            discord.alice, discord.general, "Every weekday at 9, summarise the open pull requests"
        )
        await discord.until(lambda: request.reactions)
        self.screen.show(request)
        self.thread = await discord.thread_of(request)
        await self._post("once you accept")
        pressed = await self._press(await self._post(JOB["timeZone"], having="Accept"), "Accept")
        await discord.until(
            lambda: "is scheduled" in "".join(pressed.answers) or discord.posts(self.thread, "is scheduled")
        )
        for answer in pressed.answers:
            self.screen.say(self.thread, discord.bot.name, "blue", f"(only to alice) {answer}")
        self.screen.show(discord.post(discord.alice, self.thread, "/jobs"))
        await self._post("/jobs pause")

    async def _post(self, words, having=None):
        def found():
            return [it for it in self.discord.posts(self.thread, words) if not having or having in it.buttons]

        post = (await self.discord.until(found))[0]
        self.screen.catch_up(post)
        return post

    async def _press(self, post, label):
        pressed = await self.discord.press(self.discord.alice, post, label)
        self.screen.note(f"Alice presses {label}.")
        return pressed
