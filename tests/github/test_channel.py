"""GitHub's write side, against the loopback."""

import base64

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gateway.github.refs import COMMIT, REPLY_IN, RESOLVE, Ref
from gateway.github.text import defuse, marked
from schemas.address import Address
from schemas.base import utcnow
from schemas.phrases.render import cause_of, render
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.write import Part
from tests.github.rig import SOURCE
from tests.loopback.github.people import pings

PIECES = [
    "@",
    "@bob",
    "bob",
    "`",
    "``",
    "```",
    "\n",
    "\n\n",
    " ",
    "    ",
    "> ",
    "|",
    "\n-|-\n",
    "\\",
    "_",
    "*",
]
PIECES += ["&#64;", "&commat;", "<b>", "<div>", "[", "](", ")", "<!--", "-->", "- ", "https://a.b/", "\r"]


def part(issue, text="", key="key", **extra):
    return Part(key=key, index=0, address=Ref.parse(issue.name).address(SOURCE, **extra), text=text)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
@example("a|b\n-|-\n`x|@bob`")
@example("https://a.b/`x @bob`")
@example("`a\nb` @bob `c`")
@example("_@bob_ &#64;bob @&#98;ob \\@bob @acme/core")
def test_no_text_pings(text):
    assert not pings(marked("key", text))


def test_code_addresses_and_links_are_left_as_they_are():
    kept = "`@cache` a@example.com https://npm.test/@scope/name\n```py\n@dataclass\n```\n"
    assert pings(kept + "@bob") == ["bob"]
    assert defuse(kept + "@bob") == kept + "@\u200bbob"


@pytest.mark.parametrize("where", ["conversation", "review thread", "commit"])
async def test_a_post_whose_answer_was_lost_is_found_by_its_marker_alone(github, rig, where):
    channel, pull = rig.connect().channel(), github.open_pull(github.alice)
    [top] = github.review(github.alice, pull, "", ["nit"]).comments
    address = {
        "conversation": part(pull).address,
        "review thread": part(pull, **{REPLY_IN: str(top.id)}).address,
        "commit": Address(thread=f"{SOURCE}:acme/web@main", channel="acme/web", extra={COMMIT: pull.head}),
    }[where]
    wanted, since = Part(key="wanted", index=0, address=address, text="```\nnever closed"), utcnow()
    forgery = marked("wanted", wanted.text)
    await channel.send(wanted.model_copy(update={"key": "other", "text": forgery}))
    for _ in range(120):
        github.post(github.bob, pull, forgery)
    assert await channel.find(wanted, since, []) is None

    github.drop("POST", "/repos/**")
    with pytest.raises(ChannelUnavailable):
        await channel.send(wanted)
    _, post = github.posts()
    assert await channel.find(wanted, since, []) == str(post.id)
    assert (getattr(post, "top", None) is top) == (where == "review thread")


async def test_errors_are_told_apart(github, rig):
    channel, issue = rig.connect().channel(), github.open_issue(github.alice)
    for status, error in ((502, ChannelUnavailable), (403, ChannelRefused), (404, ChannelRefused)):
        github.fail("POST", "/repos/**", status)
        with pytest.raises(error) as caught:
            await channel.send(part(issue, "hello"))
        assert not render(cause_of(caught.value), "zh").isascii()
    github.rate_limit("POST", "/repos/**", 90)
    for _ in range(2):
        with pytest.raises(ChannelUnavailable) as caught:
            await channel.send(part(issue, "hello"))
        assert 0 < caught.value.retry_after_seconds <= 90
    assert len(github.calls("POST")) == 4 and not github.posts()


async def test_the_longest_part_fits_and_only_text_files_are_posted(github, rig):
    channel, issue = rig.connect().channel(), github.open_issue(github.alice)
    await channel.send(part(issue, " @a" * (channel.max_chars // 3)))
    await channel.send(part(issue).model_copy(update={"file_name": "a.md", "file_content": b"```\n@bob"}))
    assert github.posts()[-1].body.endswith("a.md\n\n````\n```\n@bob\n````")
    with pytest.raises(ChannelRefused, match=r"push a\.png to the branch"):
        await channel.send(part(issue).model_copy(update={"file_name": "a.png", "file_content": b"\x89PNG"}))


async def test_every_kind_of_request_gets_its_receipt(github, rig):
    alice = github.alice
    await rig.start()
    pull = github.open_pull(alice, "@threadwork a")
    asked = [pull, github.mention(alice, pull, "b"), github.review(alice, pull, "@threadwork c", ["1", "2"])]
    asked += github.review(alice, pull, "", ["@threadwork d"]).comments
    await rig.until(lambda: len(rig.triggers) == 4)
    for trigger in rig.triggers * 2:
        await rig.connector.channel().receipt(trigger.reply_to)
    assert [it.reactions for it in asked] == [["eyes"]] * 4


async def test_a_review_thread_is_resolved_on_whichever_page_it_is(github, rig):
    channel, pull, github.threads_per_page = rig.connect().channel(), github.open_pull(github.alice), 2
    comments = github.review(github.alice, pull, "", list("abcde")).comments
    await channel.send(part(pull, **{RESOLVE: str(comments[-1].id)}))
    assert [it.resolved for it in comments] == [False] * 4 + [True]
    with pytest.raises(ChannelRefused, match="deleted"):
        await channel.send(part(pull, **{RESOLVE: "1"}))


async def test_git_gets_the_token_only_for_a_listed_repository_on_its_own_host(github, rig):
    connector = rig.connect(apiBaseUrl="https://api.github.test")
    header = await connector.git_authorization("https://github.test/Acme/web.git")
    assert base64.b64decode(header.removeprefix("Basic ")).decode() == f"x-access-token:{github.token}"
    for url in (
        "https://github.test/acme/other",
        "https://github.test.evil/acme/web",
        "http://github.test/acme/web",
    ):
        assert await connector.git_authorization(url) is None


async def test_a_log_loses_what_may_be_a_secrets_end_only_where_it_was_cut(github, rig):
    api = rig.connect()._api
    api.mask.keep("a-secret-that-ends-in-Ass")
    github.check(github.repo, "f" * 40, "tests", "failure", "AssertionError")
    path = f"/repos/{github.repo.name}/actions/jobs/{github.repo.checks[-1].id}/logs"
    assert [await api.tail(path, size) for size in (100, 13)] == ["AssertionError", "ertionError"]
