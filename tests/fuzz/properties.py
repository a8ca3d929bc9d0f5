"""What must hold for each parser, whatever the bytes. Most bytes stand for a word of the parser's language."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from markdown_it import MarkdownIt

from gateway.discord.messages import MENTION
from gateway.feishu import frames
from gateway.feishu.content import Content
from gateway.feishu.wire import Item, Mention
from gateway.github import mentions as on_github
from gateway.github import text as github
from gateway.kit.markdown import fenced, read_mentions
from schemas.address import Address
from schemas.cron import parse_cron
from schemas.mandate import Actor
from schemas.trigger import Trigger
from workflows.rules import commands
from workflows.rules.splitting import split

ODD = [" ", "\n", "\r", "\t", "\0", "\\", "é", "\u0130", "\u017f", "\u0663", "\u00b2", "\u2028", "\U0001f600"]
MARKUP = [
    "`",
    "``",
    "```",
    "~~~",
    "> ",
    ">>> ",
    "\n\n",
    "    ",
    "a",
    "- ",
    "*",
    "_",
    "[",
    "](",
    ")",
    "|",
    "<",
    ">",
]


class Language(NamedTuple):
    words: list[str]
    parse: object  # takes a text; for timing

    def text(self, data):
        return "".join(self.words[byte % len(self.words)] for byte in data)


REQUEST = Trigger(
    id="http:default:1",
    threads=("http:default:t",),
    places=("t",),
    actor=Actor(id="a", name="a"),
    at=datetime(2030, 1, 1, tzinfo=UTC),
    via="fuzz",
    reply_to=Address(thread="http:default:t", channel="t"),
)


def typed(text):
    return commands.with_command(REQUEST.model_copy(update={"text": text}))


COMMANDS = Language(
    [
        *("/spawn ", "/stop", "/session ", "/handoff ", "/why", "/", "stop", ".", "ttl", "x", "x" * 150),
        *(" agent:", " thread=", " mode:", "true", "run", "SESSION", *ODD),
    ],
    typed,
)


def command(data):
    text = COMMANDS.text(data)
    trigger = typed(text)
    found = trigger.command
    if found is None:
        assert trigger.text == text and not commands.is_typed_command(text)
        return
    assert commands.is_typed_command(text) or text.strip().rstrip(".!").lower() == "stop"
    assert len(found.model_dump_json()) < 2_000 and trigger.addressed
    assert commands.with_command(trigger) == trigger
    if found.name == "spawn" and not found.problem:
        assert trigger.text.strip() and text.strip()[len("/spawn") :].lstrip().startswith(trigger.text)


DURATIONS = Language([*"0123456789.dhmsDH-e", "00000", "365", *ODD], commands.parse_duration)


def duration(data):
    found = commands.parse_duration(DURATIONS.text(data[:24]))
    if found is not None:
        assert timedelta(0) < found <= commands.MAX_DURATION
        again = commands.parse_duration(commands.format_duration(found))
        assert abs(again - found) <= max(found * 0.05, timedelta(seconds=1))


CRON = Language(
    [*"0123456789*-/, ", " * ", " *", "31", "sun", "MON", "feb", "@daily", *ODD],
    lambda text: _cron_or_none(text),
)


def _cron_or_none(line):
    try:
        return parse_cron(line)
    except ValueError as error:
        assert type(error) is ValueError and re.search("; |give five", str(error))  # ours, with its fix
        return None


def cron(data):
    fields = [CRON.text(field) or "*" for field in [*data.split(b"\xff"), *[b""] * 4][:5]]
    turn = len(data) % 5
    if found := _cron_or_none(" ".join(fields[turn:] + fields[:turn])):
        for values, low, high in zip(found[:5], (0, 0, 1, 1, 0), (59, 23, 31, 12, 6), strict=True):
            assert values and low <= min(values) and max(values) <= high
        assert parse_cron(" ".join(",".join(map(str, values)) for values in found[:5]))[:5] == found[:5]


POSTS = Language(
    [
        "\n",
        "\n",
        "\n```",
        "\n```py",
        "\n````",
        "\n~~~",
        "`" * 12,
        "```",
        " ",
        "  ",
        "x",
        "é" * 30,
        "word " * 9,
    ],
    lambda text: split(text, 2_000),
)
_MARKER = re.compile(r" {0,8}(`{3,}(?=[^`]*$)|~{3,})(.*)")


def _open_fence(text):
    fence = None
    for line in text.split("\n"):
        if marker := _MARKER.fullmatch(line):
            if fence is None:
                fence = marker[1]
            elif marker[1].startswith(fence) and not marker[2].strip():
                fence = None
    return fence


def splitter(data):
    text, limit = POSTS.text(data), 200 + len(data) % 50
    parts = split(text, limit)
    assert all(part.strip() and len(part) <= limit for part in parts)

    def words(text):
        return re.sub(r"[`~\s\u200b]|py", "", text)

    # Only a fence's language is repeated, and only where the fence is opened again.
    if not re.search(r"[`~](?!py\s)[^`~\s]", text):
        assert words("".join(parts)) == words(text)
    if not re.search("```|~~~", text) and all(
        0 < len(line.strip()) <= len(line) < 100 for line in text.split("\n")
    ):
        assert "\n".join(parts) == text
    if len(parts) > 1:
        assert not any(map(_open_fence, parts))


DISCORD = Language(
    ["<@1>", "<@!1>", "<@&1>", "<@2>", "<@", "1", *MARKUP, *ODD],
    lambda text: read_mentions(text, MENTION, {"1"}),
)


def discord_mentions(data):
    text = DISCORD.text(data)
    found = DISCORD.parse(text)

    def rest(text):
        return re.sub(r"[<@!&1>\s]", "", text)

    assert rest(found.text) == rest(text)
    assert found.agent == (found.text != text)
    assert not DISCORD.parse(f">>> {text}").agent
    assert not DISCORD.parse("\n".join(f"> {line}" for line in text.split("\n"))).agent
    assert not DISCORD.parse(f"```\n{text.replace('`', '')}\n```").agent
    assert DISCORD.parse(f"<@1> {text}").agent


GITHUB = Language(
    ["@bot", "@ann", "@", "&#64;", "bot", "/", "http://a.b/", "<b>", "<!--", "\n-|-\n", "!", *MARKUP, *ODD],
    lambda text: (on_github.read_mentions(text, "bot"), github.defuse(text)),
)
_RENDER = MarkdownIt().enable("table")


def github_mentions(data):
    text = GITHUB.text(data)
    assert on_github.read_mentions(f"@bot {text}", "bot").agent
    quoted = "\n".join(f"> {line}" for line in re.split(r"\r\n?|\n", text))
    for hidden in (quoted, fenced(text)):
        found = on_github.read_mentions(hidden, "bot")
        assert not (found.agent or found.others)
    defused = github.defuse(text)
    assert defused.replace("\u200b", "") in (text, re.sub(r"\r\n?", "\n", text))
    prose = re.sub(r"(?s)<code.*?</code>|<[a-z/][^<>]*>|http://a\.b/[^\s<]*", " ", _RENDER.render(defused))
    assert not re.search(r"(?<![a-zA-Z0-9])@(bot|ann)", prose)


def feishu_frames(data):
    with suppress(frames.BadFrame):
        frame = frames.decode(data)
        frames.Joiner().add(frame)
        assert frames.decode(frame.encode()) == frame  # an acknowledgement sends it back
    total, joiner = 1 + len(data) % frames.MAX_PARTS, frames.Joiner()
    size = -(-len(data) // total)
    order = sorted(range(total), key=lambda index: data[index : index + 1])
    joined = []
    for index in order:
        headers = {"sum": str(total), "seq": str(index), "message_id": data[:4].hex()}
        frame = frames.Frame(index, int.from_bytes(data[:8]), 1, 1, headers, data[index * size :][:size])
        assert frames.decode(frame.encode()) == frame
        joined.append(joiner.add(frame))
    assert joined == [None] * (total - 1) + [data]
    # A frame that is right but for one byte, which random bytes would seldom be.
    damaged = bytearray(frame.encode())
    if len(data) > 1:
        damaged[data[0] % len(damaged)] = data[1]
    with suppress(frames.BadFrame):
        joiner.add(frames.decode(bytes(damaged)))


_KEYS = ["text", "content", "title", "href", "user_id", "image_key", "file_key", "file_name", "language"]
_TAGS = ["text", "a", "at", "img", "media", "code_block", "emotion", "hr"]
_VALUES = ["", "@_user_1", "@_user_2 x", "@_all", "ou_bot", "\ud800", None, 7, float("inf"), True, {}, []]
_KINDS = ["text", "post", "post", "post", "image", "file", "audio", "sticker", "interactive"]


def content_of(kind, content):
    mentions = [Mention(key="@_user_1", id="ou_bot"), Mention(key="@_user_2", id="ou_ann", name="Ann")]
    sent = {"message_id": "om_1", "create_time": 0, "sender": "ou_ann", "by_person": True}
    return Content(Item(msg_type=kind, content=content, mentions=mentions, **sent), ["ou_bot"])


FEISHU = Language(
    ["[", "]", '{"text":', "}", '"', "@_user_", "1", ",", " "], lambda text: content_of("text", text)
)


def feishu_content(data):
    source = iter(data)

    def pick(choices):
        return choices[next(source, 0) % len(choices)]

    def fields():
        return {pick(_KEYS): pick(_VALUES) for _ in range(pick(range(5)))}

    kind = pick(_KINDS)
    post = {"content": [[{"tag": pick(_TAGS)} | fields() for _ in range(pick(range(4)))] for _ in range(2)]}
    body = json.dumps(pick([post, {"zh_cn": post}, post | fields(), fields(), pick(_VALUES)]))
    for content in (body, FEISHU.text(data)):
        found = content_of(kind, content)
        assert isinstance(found.text, str)
        assert not found.mentions_agent or "@_user_1" in content or "ou_bot" in content
        assert all(file.ref["message"] == "om_1" for file in found.attachments)


PROPERTIES = {
    check.__name__: (check, language)
    for check, language in [
        (command, COMMANDS),
        (duration, DURATIONS),
        (cron, CRON),
        (splitter, POSTS),
        (discord_mentions, DISCORD),
        (github_mentions, GITHUB),
        (feishu_frames, None),
        (feishu_content, FEISHU),
    ]
}
