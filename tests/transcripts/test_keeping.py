"""Taking down a turn, and reading it back. No Temporal server is needed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas import transcriber
from schemas.masking import Masker, StreamMasker
from schemas.transcriber import Transcriber
from schemas.transcript import PlanItem, Position
from store import transcripts
from store.db import Store
from store.migrate import migrate

SECRET = "sk-live-0123456789abcdefghij"
MASK = Masker([SECRET, "ghij-another-secret"])


@pytest.fixture
def store(tmp_path, store_url):
    store = Store(store_url or f"sqlite:///{tmp_path}/store.db")
    migrate(store)
    yield store
    store.close()


def save(store, taken, turn=1):
    batch = taken.unsaved()
    store.write_now(transcripts.save, "t1", turn, batch)
    taken.saved(batch)
    return batch


@given(
    st.lists(st.sampled_from([SECRET, "ghij-another-secret", "sk-", "s", " ", "ghij", "\ufffd"])), st.data()
)
def test_a_stream_is_masked_as_its_whole_text_would_be(words, data):
    text = "".join(words) + "."
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    masker = StreamMasker(MASK)
    chunks = [masker.feed(text[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert "".join(chunks) + masker.end() == MASK(text)


def test_steps_are_put_together_and_no_interruption_lets_a_secret_through(store):
    taken = Transcriber(MASK)
    for chunk in ("I will run ", "the test", "s"):
        taken.write("said", chunk)
        save(store, taken)
    taken.set_plan([PlanItem(text="A draft")])
    taken.set_plan([PlanItem(text=f"Use {SECRET}")])
    taken.call("a", "run", "Terminal", "running")
    taken.write("stdout", f"key {SECRET[:12]}")
    taken.write("stderr", "oops\0")
    taken.write("stdout", SECRET[12:])
    taken.write("said", f"It is {SECRET[:2]}")
    taken.call("a", "run", f"echo {SECRET}", "failed", "x" * 1_990 + SECRET + "y" * 9_000)
    taken.note("Refused.")
    taken.write("said", f"{SECRET[2:]} and {SECRET[:20]}")
    taken.close()
    store.write_now(transcripts.save, "t1", 1, save(store, taken))  # as after a lost response

    steps = store.read_now(transcripts.steps, "t1", 1)
    assert [(step.kind, step.text) for step in steps] == [
        ("said", "I will run the tests"),
        ("plan", ""),
        ("call", "echo [secret]"),
        ("stdout", "key "),
        ("stderr", "oops"),
        ("stdout", "[secret]"),
        ("said", "It is sk"),
        ("note", "Refused."),
        ("said", "[secret] and [secret]"),
    ]
    assert steps[1].plan[0].text == "Use [secret]" and steps[2].state == "failed"
    assert "x[secret]y" in steps[2].output and "characters left out" in steps[2].output


@pytest.mark.parametrize("save_every", [7, 10_000])
def test_a_long_turn_keeps_its_start_and_its_end(store, monkeypatch, save_every):
    monkeypatch.setattr(transcriber, "MAX_CHARS", 5_400)
    taken = Transcriber(MASK)
    for number in range(1_000, 1_300):
        taken.call(str(number), "run", str(number), "ok")
        assert len(taken.unsaved().steps) <= 100  # however far behind the store is
        if number % save_every == 0:
            save(store, taken)
    save(store, taken)
    expected = [*map(str, range(1_000, 1_050)), "gap", *map(str, range(1_250, 1_300))]
    assert [step.text or step.kind for step in store.read_now(transcripts.steps, "t1", 1)] == expected
    assert [step.text for step in taken.recent.values()] == expected[-4:]

    second = Transcriber(MASK)
    second.note("Again.")
    save(store, second, turn=2)
    paged, after = [], Position()
    while (page := store.read_now(transcripts.page, "t1", after, 25)).entries:
        paged += [entry.step.text or entry.step.kind for entry in page.entries]
        after = page.entries[-1].position
    assert paged == [*expected, "Again."] and page.next == "2.1" and not page.more
