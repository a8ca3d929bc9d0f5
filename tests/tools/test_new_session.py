"""What people see when an agent session has to be replaced."""

import shutil

from tests.discord.team import by_slash

NOTICE = "new session"


async def test_a_full_or_deleted_session_is_replaced_with_a_notice_and_so_is_one_on_request(
    discord, deploy_on_discord
):
    s = await deploy_on_discord(idleSeconds=0.01)

    async def answer(to, text, word):
        discord.reply(discord.alice, to, f"say {word}; {text}")
        return await discord.wait_for_post(discord.general, word)

    discord.mention(discord.alice, discord.general, "say first; fill")
    first = await discord.wait_for_post(discord.general, "first")
    second = await answer(first, "turns", "second")
    [notice] = discord.posts(discord.general, NOTICE)
    assert second.content == "[recap]\nsecond\nturn 1" and int(notice.id) < int(second.id)

    [ticket] = s.tickets()
    await by_slash(discord, discord.general, "new", "starts afresh", target=ticket.id)
    assert (await answer(second, "turns", "third")).content == "[recap]\nthird\nturn 1"
    assert (await answer(second, "turns", "fourth")).content == "fourth\nturn 2"
    assert len(discord.posts(discord.general, NOTICE)) == 1

    await s.worker.restart()
    shutil.rmtree(s.ticket_dir(ticket.id).parent / "home/sessions")
    assert (await answer(second, "turns", "fifth")).content == "[recap]\nfifth\nturn 1"
    assert len(discord.posts(discord.general, NOTICE)) == 2
