"""`read_thread` and `fetch_attachment`."""

import json
import re
from pathlib import Path

import pytest

from schemas.ports import ToolRefused
from schemas.trigger import Attachment
from tests.conversation.rig import CHANNEL, SOURCE, THREAD, blocks, texts


@pytest.mark.parametrize("seconds", [1, 0], ids=["apart", "in one second"])
async def test_paging_back_from_the_prompt_gives_each_message_once(make, seconds):
    rig = make(context={"messages": 4})
    said = [rig.post(CHANNEL, "bob", str(number), seconds=seconds).text for number in range(15)]
    prompt = await rig.ask(CHANNEL, "see above")
    read, arguments = texts(prompt), json.loads(re.search(r"call `read_thread` with (.*)", prompt)[1])
    while arguments["before"]:
        page = await rig.read(**arguments, limit=4)
        read, arguments["before"] = [it["text"] for it in page["messages"]] + read, page.get("before")
    assert read == said


async def test_the_channel_of_a_thread_is_read_only_for_someone_who_sees_it(rig):
    rig.post(CHANNEL, "bob", "at the top")
    await rig.ask(THREAD, "fix")
    assert [it["text"] for it in (await rig.read(channel=True))["messages"]] == ["at the top"]
    rig.connector.hidden.add((f"{SOURCE}:10", "alice"))
    with pytest.raises(ToolRefused, match="may not read that channel"):
        await rig.read(channel=True)


async def test_a_time_starts_a_page_and_other_words_are_refused(rig):
    old = rig.post(THREAD, "bob", "x" * 9_000)
    await rig.ask(THREAD, "fix", seconds=60)
    [whole] = (await rig.read(before=old.at.isoformat(), limit=1))["messages"]
    assert whole["text"] == old.text and (await rig.read())["messages"][0]["cut"]
    for wrong in ("yesterday", "2026-01-31"):
        with pytest.raises(ToolRefused, match="a time such as"):
            await rig.read(before=wrong)


async def test_an_earlier_file_is_fetched_on_request_in_any_turn_and_by_no_other_ticket(rig):
    log = Attachment(name="../crash log.txt", size=5, ref={"content": "trace"})
    rig.post(THREAD, "bob", "", attachments=(log,))
    [[file]] = [it["attachments"] for it in blocks(await rig.ask(THREAD, "fix"), "message")]
    assert not list(rig.directory.work.iterdir())

    await rig.ask(THREAD, "look at the log")
    path = Path(re.match(r"Saved as (\S+)\. ", await rig.call("fetch_attachment", id=file["id"]))[1])
    assert (path.parent, path.read_text()) == (rig.directory.work / ".attachments", "trace")

    rig.new_ticket("t2")
    await rig.ask(CHANNEL, "other work")
    with pytest.raises(ToolRefused, match="No message that you were shown"):
        await rig.call("fetch_attachment", id=file["id"])
