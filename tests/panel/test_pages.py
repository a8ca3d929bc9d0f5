"""The pages and their guards, over a seeded store."""

import re
import time
from datetime import timedelta
from pathlib import Path
from typing import get_args

import httpx
import pytest

import panel
from panel import forms
from panel.access import LIFETIME_SECONDS, sign_in_link
from panel.app import create_panel
from panel.chinese import CHINESE, STORED, VIAS
from panel.glossary import VALUES
from panel.render import trigger_path
from panel.wording import stored
from schemas.decision import Fate
from schemas.mandate import Actor, MandateStanding
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.policy import AcceptMode
from schemas.report import Attention, Report
from schemas.signals import Stop
from schemas.ticket import Phase, SubscriptionKind
from schemas.transcript import CallState, Verb
from schemas.write import Write, WriteKind, WriteStatus
from store import browse, ledger, memory, ticket_links, tickets, triggers, usage
from tests.harness.database import rows_of
from tests.panel.rig import TOKEN, Operator, wired
from tests.panel.seed import Seeder, seed

PAGES = (
    "/",
    "/tickets",
    "/tickets/new",
    "/triggers",
    "/policy",
    "/bindings",
    "/sources",
    "/jobs",
    "/notes",
    "/spend",
)


@pytest.fixture(scope="module")
def wiring(tmp_path_factory):
    with wired(tmp_path_factory.mktemp("panel"), http={"panelHosts": ["Panel.example"]}) as wiring:
        yield wiring


@pytest.fixture(scope="module")
def team(wiring):
    return wiring.store.write_now(seed, wiring.deployment.settings, days=4)


@pytest.fixture(scope="module")
def app(wiring, team):
    return create_panel(wiring)


@pytest.fixture
async def visitor(app):
    async with Operator(transport=httpx.ASGITransport(app)) as client:
        yield client


@pytest.fixture
async def operator(visitor):
    await visitor.sign_in()
    return visitor


async def test_nothing_is_shown_or_done_before_signing_in(visitor, team):
    ticket = f"/tickets/{team.asking.id}"
    for path in (
        *PAGES,
        ticket,
        f"{ticket}/changes",
        f"{ticket}/turns/1",
        "/writes",
        trigger_path(team.red.id),
        "/writes/w",
    ):
        page = await visitor.open(path)
        assert page.status == 401 and page.form("/signin")[1] == {"next": path}
    for path in (
        "/tickets",
        f"{ticket}/stop",
        f"{ticket}/answer",
        f"{ticket}/messages",
        "/dismiss",
        "/bindings/unbind",
        "/writes/w/resend",
    ):
        assert (await visitor.post(path)).status_code == 401
    for wrong in ("", "令牌", TOKEN[:-1], "9999999999.a.b"):
        refused = await visitor.sign_in(wrong)
        assert refused.status_code == 401 and "set-cookie" not in refused.headers


async def test_a_link_gives_a_session_and_neither_holds_the_token(visitor, monkeypatch):
    link = sign_in_link("http://127.0.0.1", TOKEN)
    address, _, secret = link.partition("#pass=")
    assert address == "http://127.0.0.1/" and TOKEN not in link
    signed = await visitor.sign_in(secret, next="/policy")
    cookie = signed.headers["set-cookie"]
    assert signed.headers["location"] == "/policy"
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie and secret not in cookie
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        assert (await visitor.sign_in(next=elsewhere)).headers["location"] == "/"
    assert (
        "Secure"
        in (
            await visitor.post("/signin", data={"secret": TOKEN}, headers={"origin": "https://127.0.0.1"})
        ).headers["set-cookie"]
    )

    await visitor.sign_in()
    assert (await visitor.submit((await visitor.open("/policy")).form("/signout"))).status == 401
    sent = {"cookie": cookie.partition(";")[0]}
    assert (await visitor.get("/policy", headers=sent)).status_code == 200
    later = time.time() + LIFETIME_SECONDS["session"] + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert (await visitor.get("/policy", headers=sent)).status_code == 401
    assert (await visitor.sign_in(secret)).status_code == 401


async def test_a_form_counts_only_from_this_session_and_this_site(operator):
    action, fields = earlier = (await operator.open("/")).form("/stop")
    assert (await operator.submit(earlier, csrf="")).status == 403
    for origin in ("http://other.example", "http://127.0.0.1:3000", "null"):
        assert (await operator.post(action, data=fields, headers={"origin": origin})).status_code == 403
    assert (await operator.submit(earlier)).status == 503  # past the guards, to where Temporal would be
    await operator.sign_in()
    assert (await operator.submit(earlier)).status == 403


async def test_it_answers_only_under_its_own_names(visitor):
    for host in ("localhost:8790", "[::1]:8790", "192.0.2.7", "panel.example"):
        assert (await visitor.get("/", headers={"host": host})).status_code == 401
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:8790", ""):
        refused = await visitor.get("/", headers={"host": host})
        assert refused.status_code == 421 and "http.panelHosts" in refused.text


async def test_peoples_text_stays_text_and_pages_need_nothing_inline(operator, wiring):
    markup = '"><img src=x onerror=alert(1)>{{7*7}}{n}'

    def add(session):
        s = Seeder(session, wiring.deployment.settings)
        s.count = 9_000
        trigger = s.trigger(markup, 30, actor=Actor(id=markup, name=markup), link="javascript:alert(1)")
        asked = Report(kind="waiting", attention=Attention(question=markup, choices=(markup,)))
        ticket = s.ticket(trigger, "waiting", asked, error=markup)
        s.bind(ticket, 1)
        s.ticket(s.trigger("Stuck", 20), "blocked", Report(kind="blocked", text=markup))
        return ticket

    ticket = wiring.store.write_now(add)
    [write] = wiring.store.read_now(ledger.of_ticket, ticket.id, 1)
    own = (f"/tickets/{ticket.id}", trigger_path(ticket.request.id), f"/writes/{write.write_id}")
    for path in ("/", "/tickets", "/triggers", "/bindings", *own):
        page = await operator.open(path)
        assert markup in page.text and "&lt;" not in page.text, path
        for tag, attributes in page.tags:
            assert tag != "style" and not any(name == "style" or name.startswith("on") for name in attributes)
            assert tag not in ("script", "img") or attributes["src"].startswith("/static/")
        assert all(link.startswith(("/", "#", "http://", "https://")) for link in page.links())
    for path in ("/", "/static/panel.js", "/nowhere"):
        headers = (await operator.get(path)).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["referrer-policy"] == "same-origin"


async def test_the_overview_puts_first_what_needs_a_person(operator, team, wiring):
    text = (await operator.open("/")).text
    expected = (
        team.working.label,
        "GitHub answered 502",
        "Copy them too?",
        "refuses my login",
        "lacks Send Messages",
        team.failed.label,  # days ago, but nobody has dismissed it
        team.lost.label,
        "USD",
    )
    assert sorted(expected, key=text.index) == list(expected)
    spent = wiring.store.read_now(usage.by_day, 14)
    assert f"reported {sum(it.cost_usd for it in spent):.2f} USD" in text
    failed = (await operator.open("/tickets?show=failed")).text
    assert team.failed.label in failed and team.blocked.label not in failed
    asker = team.blocked.mandate.sender.name
    assert team.blocked.label in (await operator.open("/tickets", params={"q": asker})).text


async def test_a_ticket_is_one_timeline_with_its_links(operator, team):
    page = await operator.open(f"/tickets/{team.asking.id}")
    kinds = [
        it["class"].split()[0]
        for tag, it in page.tags
        if tag == "li" and it.get("class", "").startswith("is-")
    ]
    assert [kind[3:] for kind in kinds] == [
        "trigger",
        "assignment",
        "write",
        "trigger",
        "assignment",
        "write",
        "decision",
    ]
    assert team.asking.request.link in page.links()
    assert f"http://127.0.0.1:8233/namespaces/default/workflows/ticket%2F{team.asking.id}" in page.links()
    assert re.search(r"23 h \d+ min left", page.text)


async def test_why_and_what_observe_would_have_accepted(operator, team, wiring):
    why = await operator.open("/triggers", params={"q": team.red.link})
    assert why.url.path == "/why" and "would start work if policy.acceptMode were auto" in why.text
    policy = await operator.open("/policy")
    assert re.search(r"red-main.*accepted 1 .*CI failed on main.*crash-report.*accepted 0 ", policy.text)
    assert re.search(r'- policy.acceptMode: "off"\s*\+ policy.acceptMode: "observe"', policy.text)
    assert re.search(r"channels.discord .*? allowFrom ?\[alice 1001, role:4177\]", policy.text)
    assert f"/tickets/{team.blocked.id}" in (await operator.open("/triggers")).links()
    found = (await operator.open("/triggers", params={"q": "DEPLOY", "kind": "filtered"})).text
    assert "add 2044 to channels.discord.allowFrom" in found and team.blocked.label not in found
    assert "No Triggers found" in (await operator.open("/triggers", params={"q": "%"})).text

    wiring.store.write_now(triggers.blank, team.red.id)
    for path in ("/triggers", "/policy", trigger_path(team.red.id)):
        text = (await operator.open(path)).text
        assert "test_checkout" not in text and "branch is red" not in text


async def test_paging_and_a_search_miss_and_repeat_nothing(operator, wiring, monkeypatch):
    monkeypatch.setattr(browse, "PAGE_ROWS", 2)
    everything = wiring.store.read_now(tickets.latest, 100)
    for words in ("", "the"):
        seen, following = [], [f"/tickets?q={words}"]
        while following:
            page = await operator.open(following[0])
            seen += page.links(**{"class": "title"})
            following = page.links(rel="next")
        assert seen == [f"/tickets/{it.id}" for it in everything if words in it.label.lower() or words == ""]


async def test_a_short_list_is_paged_both_ways_too(operator, wiring, team, monkeypatch):
    monkeypatch.setattr(browse, "PAGE_ROWS", 2)
    request = team.asking.request
    for number in range(5):
        wiring.store.write_now(memory.remember, request.place, f"Rule no. {number}", request)

    async def pages(path, way):
        page = await operator.open(path)
        later = [it for link in page.links(rel=way) for it in await pages(link, way)]
        return [(path, re.findall(r"Rule no. (\d)", page.text)), *later]

    older = await pages("/notes", "next")
    assert [notes for _, notes in older if notes] == [["3", "4"], ["1", "2"], ["0"]]
    assert [it[1] for it in await pages(older[-1][0], "prev")] == [it[1] for it in reversed(older)]
    for path in ("/bindings", "/jobs"):
        assert " in all" in (await operator.open(path)).text


async def test_a_refusal_names_its_cause_and_keeps_what_was_typed(operator, team):
    form = (await operator.open("/tickets/new")).form("/tickets")
    away = await operator.submit(form, text="a long request")
    assert away.status == 503 and away.form("/tickets")[1] == form[1] | {"text": "a long request"}
    assert "The text is blank" in (await operator.submit(form, text=" ")).text
    answer = (await operator.open(f"/tickets/{team.asking.id}")).form("/answer")
    late = await operator.submit(answer, text="my reasons", question="another")
    assert late.status == 409 and "no longer open" in late.text and "my reasons" in late.text
    unbind = (await operator.open("/bindings")).form("/unbind")
    assert (await operator.submit(unbind, binding="an earlier one")).status == 409
    for path, status in (
        ("/tickets/none", 404),
        ("/why?id=none", 404),
        ("/tickets?show=x", 422),
        ("/triggers?before=x", 422),
        ("/triggers?before=0001-01-01T00:00%2B14:00", 422),
        ("/nowhere", 404),
    ):
        page = await operator.open(path)
        assert page.status == status and "That did not work" in page.text


async def test_one_language_at_a_time(operator):
    assert "需要人来处理" in (await operator.open("/", headers={"accept-language": "zh-CN,zh;q=0.9"})).text
    await operator.open("/?lang=zh")
    for path in PAGES:
        text = (await operator.open(path)).text
        assert "总览" in text and "Overview" not in text and "accepted as asked" not in text


async def test_notices_and_stored_reasons_follow_the_reader_but_an_agents_words_do_not(operator, wiring):
    timed_out, failed = say("timed_out", limit="5m", key="agents.ops.timeoutSeconds"), say("failed")

    def add(session):
        s = Seeder(session, wiring.deployment.settings)
        s.count = 8_000
        report = Report(kind="failed", text=render(timed_out, "zh"))
        trigger = s.trigger("…", 9_000).model_copy(update={"via": "a spawn from t1"})
        ticket = s.ticket(trigger, "blocked", stopped_by=Stop().by)
        ticket.last_report = report
        s.save(ticket)
        posted = f"{render(say('rerouted', error='403 Forbidden'), 'zh')}\n…"
        for name, text, fields in (
            ("w1", posted, {"kind": "reply", "phrase": failed, "text": report.text, "outcome": "failed"}),
            ("w2", "…", {"kind": "notice", "phrase": say("stopped", label="Starting.", by=Stop().by)}),
            ("w3", "…", {"kind": "reply", "text": "The gateway has stopped."}),
        ):
            write = Write(
                id=name, address=trigger.reply_to, ticket_id=ticket.id, answers=(trigger.id,), **fields
            )
            ledger.enter(session, write, write.address, text, held=False, done=True).error = "403 Forbidden"
        return ticket

    ticket = wiring.store.write_now(add)
    english = (await operator.open(f"/tickets/{ticket.id}")).text
    assert f"belongs. 403 Forbidden {render(failed)} {render(timed_out)}".replace("`", "") in english
    assert not re.search("[\u4e00-\u9fff]", english.replace("中文", ""))

    chinese = (await operator.open(f"/tickets/{ticket.id}?lang=zh")).text
    why = (await operator.open(trigger_path(ticket.request.id))).text
    assert render(timed_out, "zh") in chinese and "由 t1 派生" in chinese and "接单" in why
    for text in chinese, why:
        assert "“Starting.”" in text and "The gateway has stopped." in text  # a label, and an agent's words
        assert not re.search("That failed|an operator|for good|accept", text)
    assert stored("zh", "Its last login failed. The next try is in 4 s.") == "上次登录失败。将在 4 秒后重试。"
    form = (await operator.open("/tickets/new")).form("/tickets")
    assert "内容是空的" in (await operator.submit(form, text=" ")).text


async def test_a_link_shows_only_what_was_said_where_it_was_posted(visitor, wiring):
    def add(session):
        s = Seeder(session, wiring.deployment.settings)
        s.count = 7_000
        ticket = s.ticket(s.trigger("In the open", 9), "ended", Report(kind="ready", text="For all."))
        s.turn(ticket, aside := s.trigger("In a DM", 5, direct=True), Report(kind="ready", text="For one."))
        s.dispose(aside, "fanned_out", say("fanned_out", ticket=ticket.id), ticket_id=ticket.id)
        return ticket_links.issue(session, ticket.id, ticket.request.home, timedelta(hours=1))

    key = wiring.store.write_now(add)
    text = (await visitor.open(f"/shared/{key}")).text
    assert "For all." in text and "In a DM" not in text and "For one." not in text
    paths = (f"{key}/turns/1", f"{key}/turns/2", f"{key}/changes", key[:-1])
    assert [(await visitor.get(f"/shared/{path}")).status_code for path in paths] == [200, 404, 403, 404]
    assert key not in str(wiring.store.read_now(rows_of))


async def test_too_much_attached_is_refused_before_anything_is_sent(operator, monkeypatch):
    action, fields = (await operator.open("/tickets/new")).form("/tickets")
    monkeypatch.setattr(forms, "MAX_FILE_BYTES", 10)
    for files, status in (([b"x"] * 11, 413), ([b"x" * 6] * 2, 413), ([b"x" * 5] * 2, 503)):
        sent = [("files", ("a.txt", content)) for content in files]
        assert (await operator.post(action, data=fields | {"text": "hi"}, files=sent)).status_code == status


def test_every_word_has_its_chinese():
    folder = Path(panel.__file__).parent
    source = "".join(path.read_text() for path in (*folder.rglob("*.py"), *folder.glob("templates/*")))
    said = re.findall(
        r'(?:\bt\(|badge\(|Refusal\(\s*\d+,\s*|repeated\(\s*form,\s*|(?:sentence|_HOST|_ORIGIN) = )"([^"]+[^"_])"',
        source,
    )
    literals = (
        Phase,
        SubscriptionKind,
        WriteKind,
        WriteStatus,
        MandateStanding,
        AcceptMode,
        Fate,
        Verb,
        CallState,
    )
    values = [value for group in (*VALUES.values(), *map(get_args, literals)) for value in group]
    assert len(said) > 100 and {*said, *values, *browse.TICKET_FILTERS} - set(CHINESE) == set()
    for english, chinese in (CHINESE | STORED | VIAS).items():
        assert re.findall(r"\{.*?\}", english) == re.findall(r"\{.*?\}", chinese)


def test_the_stored_sentences_are_still_worded_so_where_they_are_written():
    root = Path(panel.__file__).parents[1]
    folders = ("activities", "executors", "gateway", "schemas", "store", "workflows")
    source = "".join(path.read_text() for folder in folders for path in (root / folder).rglob("*.py"))
    pieces = {
        piece for english in STORED | VIAS for piece in re.split(r"\{\w+\}|(?<=^The command )", english)
    }
    assert not {piece for piece in pieces if piece not in source}, "reword them in panel/chinese.py too"
