"""The total for one message's files."""

import pytest

from schemas.trigger import Attachment
from tests.executors.rig import Rig, said

SCRIPT = "cat $THREADWORK_ATTACHMENTS; echo '' $THREADWORK_ATTACHMENTS_MISSING; ls .attachments | wc -l"


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    monkeypatch.setattr("executors.attachments.MAX_ATTACHED_BYTES", 10)
    rig = Rig(tmp_path)
    yield rig
    await rig.executor.close()


def files(*contents, sized):
    return [Attachment(name=it[0], size=len(it) if sized else None, ref={"content": it}) for it in contents]


async def test_what_does_not_fit_is_left_out_and_named_even_in_a_repeated_turn(rig):
    message = said(SCRIPT, attachments=files("aaaaaa", "bbbbb", "cccc", "d", sized=True))
    for _ in range(2):
        assert (await rig.text(message)).split() == ["aaaaaacccc", "b", "d", "2"]


async def test_files_of_unknown_size_count_as_they_arrive(rig):
    message = said(SCRIPT, attachments=files("aaaaaa", "bbbbb", "c", sized=False))
    assert (await rig.text(message)).split() == ["aaaaaa", "b", "c", "1"]
    assert not (rig.root / "download").exists()


async def test_each_message_has_its_own_total(rig):
    first = said(":", id="in-0", attachments=files("a" * 10, sized=True))
    assert (await rig.text(first, said(SCRIPT, attachments=files("bb", sized=True)))).split()[
        0
    ] == "a" * 10 + "bb"
