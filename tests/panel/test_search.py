"""The full-text index, on each database."""

from datetime import timedelta

import pytest
from sqlmodel import select, update

from schemas.base import utcnow
from schemas.conversation import ThreadTitle
from schemas.phrase import say
from schemas.report import Report
from store import browse, indexing, retention, spend, tickets, titles, triggers
from store.tables import SearchRow, TicketRow
from tests.panel.rig import wired
from tests.panel.seed import DISCORD, Seeder


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
async def wiring(request, tmp_path, postgres_server):
    url = await postgres_server.new_database() if request.param == "postgres" else None
    with wired(tmp_path, store={"url": url}) as wiring:
        yield wiring


def test_words_are_found_until_they_are_deleted_or_pruned(wiring, monkeypatch):
    store = wiring.store

    def add(session):
        s = Seeder(session, wiring.deployment.settings)
        long = " ".join(f"w{n:07}" for n in range(200_000))
        asked = s.trigger('Die Überprüfung der Straße: it\'s "urgent" AND 100% (NOT) a\0b:*', 20_000)
        ticket = s.ticket(asked, "ended", Report(kind="ready", text=f"迁移数据库失败 \x1b[31mred {long}"))
        secret = s.trigger("my password is swordfish", 19_000, thread=asked.home)
        s.dispose(secret, "fanned_out", ticket_id=ticket.id, reason=say("fanned_out", ticket=ticket.id))
        for number in range(7):
            s.trigger(f"later {number}", 10 - number)
        tickets.save(session, ticket, True)
        return ticket, secret

    def found(page, words, **filters):
        while any((batch := store.read_now(indexing.read_batch)).new.values()):
            assert store.write_now(indexing.save_batch, batch)
        return store.read_now(page, None, words, **filters).total

    monkeypatch.setattr(indexing, "BATCH", 2)
    ticket, secret = store.write_now(add)
    for words in (
        "STRASSE uberprüf",
        "red die",
        "数据库",
        "败",
        "w0000001",
        ticket.id[:6],
        "it's \"urgent",
        "NOT) b:*",
    ):
        assert found(browse.ticket_page, words) == 1, words
    for words in ("库数", "urgent absent", "%", "' OR", "@", "x" * 5_000):
        assert found(browse.ticket_page, words) == 0, words
    assert (
        found(browse.ticket_page, "urgent", show="open")
        == 0
        < found(browse.ticket_page, "urgent", agent="coder")
    )
    assert [found(browse.trigger_page, "", fate=it) for it in ("started", "passed_on", "undecided")] == [
        1,
        1,
        7,
    ]
    assert found(browse.trigger_page, "", kind="fanned_out", source=DISCORD) == 1
    assert store.read_now(spend.of_days, 30).totals["sender"][ticket.mandate.sender_key].turns == 1

    assert found(browse.trigger_page, "#ops-room later") == 0
    store.write_now(titles.save, f"{DISCORD}:2", ThreadTitle(channel="#ops-room"))
    assert found(browse.trigger_page, "#ops-room later") == 7
    monkeypatch.setattr(browse, "PAGE_ROWS", 3)
    first = store.read_now(browse.trigger_page, None, "later")
    second = store.read_now(browse.trigger_page, first.older, "later")
    third = store.read_now(browse.trigger_page, second.older, "later")
    texts = [it.trigger.text[-1] for page in (first, second, third) for it in page.rows]
    assert texts == list("6543210") and first.newer is third.older is None
    assert [store.read_now(browse.trigger_page, it.newer, "later") for it in (second, third)] == [
        first,
        second,
    ]

    def words_kept():
        return " ".join(store.read_now(lambda session: session.exec(select(SearchRow.words)).all()))

    assert found(browse.ticket_page, "swordfish") == found(browse.trigger_page, "swordfish") == 1
    store.write_now(lambda session: session.exec(update(TicketRow).values(is_indexed=None)))
    overtaken = store.read_now(indexing.read_batch)
    store.write_now(triggers.blank, secret.id)
    assert not store.write_now(indexing.save_batch, overtaken) and "swordfish" not in words_kept()
    assert found(browse.ticket_page, "swordfish") == 0 < found(browse.ticket_page, "urgent")
    for step in retention.STEPS:
        store.write_now(step, utcnow() - timedelta(days=7), None)
    assert "urgent" not in words_kept() and found(browse.trigger_page, "urgent") == 0
