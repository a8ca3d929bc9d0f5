"""What the loopback Discord holds. Every id is a string, as on the wire."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

TEXT, DM, VOICE, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 11, 12, 15
DEFAULT, THREAD_CREATED, REPLY, COMMAND_RESPONSE, THREAD_STARTER = 0, 18, 19, 20, 21
EPHEMERAL, LOADING, COMPONENTS_V2 = 64, 128, 1 << 15
GUILDS, GUILD_MESSAGES, DIRECT_MESSAGES, MESSAGE_CONTENT = 1, 1 << 9, 1 << 12, 1 << 15

PERMISSIONS = {
    "add_reactions": 6,
    "view_channel": 10,
    "send_messages": 11,
    "embed_links": 14,
    "attach_files": 15,
    "read_message_history": 16,
    "manage_webhooks": 29,
    "manage_threads": 34,
    "create_public_threads": 35,
    "send_messages_in_threads": 38,
}


def bits(names):
    return str(sum(1 << PERMISSIONS[name] for name in names))


def now():
    return datetime.now(UTC)


class ApiError(Exception):
    def __init__(self, status, code, message, errors=None):
        super().__init__(message)
        self.status = status
        self.body = {"code": code, "message": message} | ({"errors": errors} if errors else {})


def invalid(name, why):
    return ApiError(
        400, 50035, "Invalid Form Body", {name: {"_errors": [{"code": "INVALID", "message": why}]}}
    )


def check_length(name, value, low, high):
    if not isinstance(value, str) or not low <= len(value) <= high:
        raise invalid(name, f"Must be between {low} and {high} in length.")


@dataclass(eq=False)
class User:
    id: str
    name: str
    bot: bool = False
    roles: list[str] = field(default_factory=list)
    in_guild: bool = True
    nick: str | None = None

    @property
    def mention(self):
        return f"<@{self.id}>"


@dataclass(eq=False, kw_only=True)
class Bot(User):
    token: str
    application_id: str
    role_id: str
    message_content: bool = True  # the portal's toggle for the privileged intent
    commands: dict = field(default_factory=dict, repr=False)  # by guild id, or None for the global ones
    identifies: int = 0
    resumes: int = 0

    @property
    def role_mention(self):
        return f"<@&{self.role_id}>"


@dataclass(eq=False)
class Channel:
    id: str
    type: int
    name: str = ""
    parent: "Channel | None" = field(default=None, repr=False)
    owner: User | None = field(default=None, repr=False)
    members: list[User] = field(default_factory=list, repr=False)  # of a DM or a thread
    archived: bool = False
    locked: bool = False
    archive_changed_at: datetime = field(default_factory=now, repr=False)
    auto_archive_minutes: int = 1440
    tags: list[str] = field(default_factory=list)  # a forum's on offer, or a post's own
    requires_tag: bool = False
    denied: dict = field(default_factory=dict, repr=False)  # permission names by bot
    only_for: list[User] | None = field(default=None, repr=False)  # the people who see a private channel
    messages: list["Message"] = field(default_factory=list, repr=False)  # oldest first

    @property
    def is_thread(self):
        return self.parent is not None

    def allows(self, bot, permission):
        if self.type == DM:
            return bot in self.members
        return permission in PERMISSIONS and permission not in (self.parent or self).denied.get(bot, ())

    def visible_to(self, bot):
        if self.type == PRIVATE_THREAD and bot not in self.members and not self.allows(bot, "manage_threads"):
            return False
        return self.allows(bot, "view_channel")

    def require(self, bot, *permissions):
        if not all(self.allows(bot, permission) for permission in permissions):
            raise ApiError(403, 50013, "Missing Permissions")

    def require_active(self):
        if self.archived:
            raise ApiError(400, 50083, "Thread is archived")

    def find(self, message_id):
        return next((message for message in self.messages if message.id == str(message_id)), None)

    def message(self, message_id):
        if message := self.find(message_id):
            return message
        raise ApiError(404, 10008, "Unknown Message")


@dataclass(eq=False)
class Webhook:
    id: str
    token: str
    name: str
    channel: Channel
    creator: User


@dataclass(eq=False)
class Attachment:
    id: str
    name: str
    content: bytes = field(repr=False)


@dataclass(eq=False)
class Message:
    id: str
    channel: Channel = field(repr=False)
    author: User  # for a webhook's post: its id, with the post's username
    content: str = ""
    type: int = DEFAULT
    flags: int = 0
    webhook_id: str | None = None
    application_id: str | None = field(default=None, repr=False)
    avatar_url: str | None = field(default=None, repr=False)
    reply_to: "Message | None" = field(default=None, repr=False)
    forwarded: "Message | None" = field(default=None, repr=False)
    interaction: "Interaction | None" = field(default=None, repr=False)
    components: list = field(default_factory=list, repr=False)
    embeds: list = field(default_factory=list, repr=False)
    stickers: list[str] = field(default_factory=list)  # their names
    attachments: list[Attachment] = field(default_factory=list)
    mentions: list[User] = field(default_factory=list, repr=False)
    pings: set[str] = field(default_factory=set)  # user ids, role ids and "everyone", over all its edits
    reactions: dict[str, list[User]] = field(default_factory=dict, repr=False)
    edited_at: datetime | None = field(default=None, repr=False)

    @property
    def buttons(self):
        """Each button's custom id, by its label."""
        return {item["label"]: item["custom_id"] for row in self.components for item in row["components"]}

    def button(self, label):
        return next(item for row in self.components for item in row["components"] if item["label"] == label)

    @property
    def ephemeral(self):
        return bool(self.flags & EPHEMERAL)


@dataclass(eq=False)
class Interaction:
    id: str
    token: str = field(repr=False)
    type: int
    bot: Bot = field(repr=False)
    user: User
    channel: Channel
    data: dict
    message: Message | None = None  # the one whose button was pressed
    created_at: datetime = field(default_factory=now, repr=False)
    callback_type: int | None = None
    original: Message | None = None
    followups: list[Message] = field(default_factory=list)
    choices: list[dict] | None = None  # the answer to an autocomplete

    @property
    def answers(self):
        """The texts that the person has been shown in response."""
        own = [self.original] if self.original and self.original is not self.message else []
        return [message.content for message in own + self.followups if not message.flags & LOADING]
