"""What people and the server's admins do in Discord's own app."""

from tests.loopback.discord import model, payloads
from tests.loopback.discord.model import Bot, Channel, Interaction, User
from tests.loopback.discord.rest_interactions import AUTOCOMPLETE, COMMAND, COMPONENT
from tests.loopback.discord.world import World


class People(World):
    def __init__(self):
        super().__init__()
        self.bot = self.add_bot("Threadwork")
        self.alice, self.bob = self.add_user("alice"), self.add_user("bob")
        self.general = self.add_channel("general")

    def add_user(self, name, *, roles=(), bot=False):
        user = User(self.new_id(), name, bot, list(roles))
        self.users[user.id] = user
        return user

    def add_bot(self, name, *, message_content=True):
        bot_id, role_id = self.new_id(), self.new_id()
        own = {"token": f"loopback-token-{bot_id}", "application_id": self.new_id(), "role_id": role_id}
        self.users[bot_id] = Bot(bot_id, name, True, [role_id], message_content=message_content, **own)
        return self.users[bot_id]

    def add_role(self, name):
        role_id = self.new_id()
        self.roles[role_id] = name
        self.emit("GUILD_ROLE_CREATE", {"guild_id": self.guild_id, "role": {"id": role_id, "name": name}})
        return role_id

    def add_channel(self, name, *, forum=False, voice=False, requires_tag=False, only_for=None):
        kind = model.FORUM if forum else model.VOICE if voice else model.TEXT
        channel = Channel(self.new_id(), kind, name, requires_tag=requires_tag, only_for=only_for)
        channel.tags = [self.new_id()] if forum else []
        self.channels[channel.id] = channel
        self.emit("CHANNEL_CREATE", payloads.channel(self, channel))
        return channel

    def deny(self, channel, *permissions, bot=None):
        """Replace what the bot may not do in a channel and its threads. No names allows all again."""
        assert set(permissions) <= set(model.PERMISSIONS), permissions
        channel.denied[bot or self.bot] = set(permissions)
        self.emit("CHANNEL_UPDATE", payloads.channel(self, channel))

    def dm_channel(self, user, bot=None):
        members = [user, bot or self.bot]
        for channel in self.channels.values():
            if channel.type == model.DM and channel.members == members:
                return channel
        channel = Channel(self.new_id(), model.DM, members=members)
        return self.channels.setdefault(channel.id, channel)

    def post(self, user, channel, text, *, files=None):
        """`files` maps names to bytes."""
        return self.add_message(channel, user, text, files=(files or {}).items())

    def mention(self, user, channel, text, *, files=None, bot=None):
        return self.post(user, channel, f"{(bot or self.bot).mention} {text}", files=files)

    def dm(self, user, text, *, files=None, bot=None):
        return self.post(user, self.dm_channel(user, bot), text, files=files)

    def reply(self, user, message, text, *, ping=True):
        allowed = {"parse": ["users", "roles", "everyone"], "replied_user": ping}
        return self.add_message(
            message.channel, user, text, type=model.REPLY, reply_to=message, allowed=allowed
        )

    def sticker(self, user, channel, name):
        return self.add_message(channel, user, stickers=[name])

    def alert(self, channel, name, *, embeds=(), components=()):
        """What a monitoring service posts through its webhook. `components` are Components v2."""
        author, flags = User(self.new_id(), name, bot=True), model.COMPONENTS_V2 if components else 0
        layout = {"embeds": list(embeds), "components": list(components), "flags": flags}
        return self.add_message(channel, author, webhook_id=author.id, **layout)

    def forward(self, user, message, channel):
        return self.add_message(channel, user, forwarded=message, flags=1 << 14)

    def start_thread(self, user, where, name="a thread", *, private=False):
        """`where` is a message or a text channel."""
        if isinstance(where, Channel):
            return self.add_thread(where, user, name, private=private)
        return self.add_thread(where.channel, user, name, message=where)

    def start_post(self, user, forum, name, text):
        post = self.add_thread(forum, user, name, tags=forum.tags[:1])
        self.add_message(post, user, text, id=post.id)
        return post

    def archive(self, thread, *, locked=False):
        self.update_thread(thread, archived=True, locked=locked)

    def delete_thread(self, thread):
        del self.channels[thread.id]
        data = {
            "id": thread.id,
            "type": thread.type,
            "guild_id": self.guild_id,
            "parent_id": thread.parent.id,
        }
        self.emit("THREAD_DELETE", data, thread)

    def delete_webhooks(self):
        self.webhooks.clear()

    def expire_links(self):
        """Every attachment link given out so far stops working."""
        self.link_generation += 1

    def forget_nonces(self):
        """The few minutes in which a nonce counts have passed."""
        self.nonces.clear()

    def live_sessions(self, bot=None):
        return [it for it in self.sessions.values() if it.bot is (bot or self.bot) and it.connection]

    async def slash(self, user, channel, command, *, bot=None, **options):
        """Use a command, such as "session ttl", once the bot has registered it and is connected."""
        return await self._command(COMMAND, user, channel, command, bot or self.bot, options)

    async def autocomplete(self, user, channel, command, *, bot=None, **options):
        """Type into the last of the options, and return the choices that the bot offers."""
        asked = await self._command(AUTOCOMPLETE, user, channel, command, bot or self.bot, options)
        await self.until(lambda: asked.choices is not None)
        return asked.choices

    async def press(self, user, message, label):
        bot = next(
            it for it in self.bots if it is message.author or it.application_id == message.application_id
        )
        assert not message.button(label).get("disabled"), "the app does not let anyone press this"
        data = {"custom_id": message.buttons[label], "component_type": 2}
        return await self._interact(COMPONENT, bot, user, message.channel, data, message)

    async def _command(self, kind, user, channel, command, bot, values):
        name, *subcommands = command.split()
        scopes = [None] if channel.type == model.DM else [self.guild_id, None]
        [(scope, top), *_] = await self.until(
            lambda: [(at, it) for at in scopes for it in bot.commands.get(at, ()) if it["name"] == name]
        )
        data = {"id": top["id"], "name": name, "type": 1} | ({"guild_id": scope} if scope else {})
        level, definition = data, top
        for subcommand in subcommands:
            definition = {it["name"]: it for it in definition["options"]}[subcommand]
            level["options"] = [{"name": subcommand, "type": definition["type"]}]
            level = level["options"][0]
        known = {it["name"]: it for it in definition.get("options") or ()}
        level["options"] = [
            {"name": key, "type": known[key]["type"], "value": it} for key, it in values.items()
        ]
        if kind == AUTOCOMPLETE:
            assert known[level["options"][-1]["name"]].get("autocomplete"), (
                "this option does not autocomplete"
            )
            level["options"][-1]["focused"] = True
        else:
            assert all(key in values for key, it in known.items() if it.get("required")), (
                "an option is required"
            )
        return await self._interact(kind, bot, user, channel, data)

    async def _interact(self, kind, bot, user, channel, data, message=None):
        sessions = await self.until(lambda: self.live_sessions(bot))
        own_id = self.new_id()
        interaction = Interaction(
            own_id, f"interaction-secret-{own_id}", kind, bot, user, channel, data, message
        )
        self.interactions[interaction.token] = interaction
        for session in sessions:
            session.dispatch("INTERACTION_CREATE", payloads.interaction(self, interaction))
        return interaction
