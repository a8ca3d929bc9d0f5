"""What live messages become."""

from schemas.address import Address
from schemas.settings.root import Settings
from schemas.signals import Unbind
from schemas.trigger import Attachment, Quote
from store import policies, triggers
from tests.discord.source.listening import TICKET, answer, bind, key
from tests.loopback.discord import model


async def test_a_mention_a_role_mention_and_a_dm(discord, listener):
    role = discord.add_role("team")
    carol, general = discord.add_user("carol", roles=[role]), discord.general
    await listener.start()

    message = discord.mention(carol, general, "read  this", files={"log.txt": b"12345"})
    trigger = await listener.trigger(message)
    assert (trigger.id, trigger.message_id, trigger.text) == (key(message), message.id, "read  this")
    assert (trigger.threads, trigger.places) == ((key(message), key(general)), (general.id,))
    assert (trigger.addressed, trigger.direct, trigger.via) == (True, False, "live event")
    assert (trigger.actor.id, trigger.actor.name) == (carol.id, "carol")
    assert f"role:{role}" in trigger.actor.roles
    assert trigger.link == f"https://discord.com/channels/{discord.guild_id}/{general.id}/{message.id}"
    extra = {"place": "text", "guild": discord.guild_id}
    assert trigger.reply_to == Address(
        thread=key(message), channel=general.id, message=message.id, extra=extra
    )
    ref = {"channel": general.id, "message": message.id, "id": message.attachments[0].id}
    assert trigger.attachments == (Attachment(name="log.txt", size=5, ref=ref),)

    by_role = await listener.trigger(discord.post(carol, general, f"{discord.bot.role_mention} hi"))
    assert (by_role.addressed, by_role.text) == (True, "hi")

    dm = discord.dm(discord.bob, "psst")
    direct = await listener.trigger(dm)
    assert (direct.threads, direct.addressed, direct.direct) == ((key(dm.channel),), True, True)
    assert direct.reply_to.extra == {"place": "dm"}


async def test_only_what_is_in_scope_is_read(discord, listener):
    alice, general, wide = discord.alice, discord.general, discord.add_channel("alerts")
    await listener.start(routes=[{"channel": wide.id, "listen": "all"}])
    before = listener.positions()

    discord.post(alice, general, "chatter")
    discord.post(alice, general, f"`{discord.bot.mention}` is how you call it")
    discord.post(alice, general, "/bin/ls is a path")
    theirs = discord.start_thread(alice, general)
    discord.post(alice, theirs, "before it was asked")
    discord.mention(discord.bot, general, "its own words")
    persona = model.User(discord.new_id(), "Coder", bot=True)
    own = {"webhook_id": persona.id, "application_id": discord.bot.application_id}
    discord.add_message(wide, persona, f"{discord.bot.mention} an echo", **own)
    asked = discord.mention(alice, theirs, "one")
    discord.emit_message(asked)
    aside = discord.post(alice, theirs, f"{discord.bob.mention} two")
    assert (await listener.trigger(aside)).aimed_elsewhere
    assert listener.texts == ["one", aside.content]
    await listener.until(lambda: listener.positions() == before | {theirs.id: int(aside.id)})

    await listener.trigger(discord.post(alice, general, "/agents"))
    alert = await listener.trigger(discord.add_message(wide, persona, "disk full", webhook_id=persona.id))
    assert (alert.actor.kind, alert.addressed) == ("bot", False)
    await listener.trigger(discord.post(alice, discord.start_thread(alice, wide), "inherited"))
    assert listener.texts[2:] == ["/agents", "disk full", "inherited"]


async def test_replies_and_threads_join_the_request(discord, listener):
    alice, general = discord.alice, discord.general
    await listener.start()
    request = discord.mention(alice, general, "fix it")
    await listener.trigger(request)

    to_answer = await listener.trigger(discord.reply(alice, answer(listener, general, key(request)), "more"))
    assert (to_answer.home, to_answer.addressed, to_answer.replies_to_ticket) == (key(request), True, TICKET)
    assert to_answer.context == (Quote(relation="reply", author="Threadwork", text="done"),)
    to_request = discord.reply(discord.bob, request, f"{discord.bot.mention} me too")
    assert (await listener.trigger(to_request)).home == key(request)

    thread = discord.start_thread(discord.bob, request)
    inside = await listener.trigger(discord.post(alice, thread, "no mention"))
    assert (inside.threads, inside.places) == ((key(request), key(general)), (thread.id, general.id))
    assert inside.reply_to.extra == {"place": "thread", "guild": discord.guild_id, "parent": general.id}
    assert listener.texts == ["fix it", "more", "me too", "no mention"]


async def test_a_reply_finds_its_ticket_before_the_ledger_has_the_posts_id(discord, listener):
    alice, general = discord.alice, discord.general
    await listener.start()
    one, two = (discord.post(alice, general, "a request") for _ in range(2))
    posts = {
        key(one): answer(listener, general, key(one), reply_to=one, noted=False),
        key(two): answer(listener, general, key(two), reply_to=two, noted=False),
        "discord:default:job": answer(listener, general, "discord:default:job", "nightly", noted=False),
        "discord:default:long": answer(listener, general, "discord:default:long", "x\n" * 1500, noted=False),
    }
    for home, post in posts.items():
        trigger = await listener.trigger(discord.reply(alice, post, "more"))
        assert (trigger.home, trigger.replies_to_ticket) == (home, TICKET)
    unknown = discord.reply(alice, discord.post(discord.bot, general, "not in the ledger"), "more")
    assert (await listener.trigger(unknown)).home == key(unknown)


async def test_a_private_thread_is_hidden_from_those_who_follow_its_channel(discord, listener):
    private = discord.start_thread(discord.alice, discord.general, private=True)
    await listener.start()
    trigger = await listener.trigger(discord.mention(discord.alice, private, "psst"))
    assert (trigger.threads, trigger.places) == ((key(private),), (private.id, discord.general.id))


async def test_a_typed_stop_overtakes_a_message_that_holds_up_its_channel(discord, listener, monkeypatch):
    monkeypatch.setattr("gateway.kit.stops.STOP_WAITS_SECONDS", 0)
    alice, general = discord.alice, discord.general
    slow, working = (discord.start_thread(alice, general) for _ in range(2))
    await listener.start()
    await listener.trigger(discord.mention(alice, working, "work"))
    opener = discord.hold("GET", "/channels/*/messages/*")
    discord.mention(alice, slow, "held up")
    await discord.until(lambda: opener.hits)
    discord.post(alice, working, "stop the bleeding")
    stop = await listener.trigger(discord.post(alice, working, "stop"))
    assert listener.texts == ["work", "stop"] and stop.home == key(working)

    opener.release()
    await listener.until(lambda: listener.positions().get(working.id) == int(stop.message_id))
    assert listener.texts[2:] == ["held up", "stop the bleeding", "stop"] and listener.triggers[-1] == stop


async def test_a_request_brings_its_context(discord, listener):
    alice, bob, forum = discord.alice, discord.bob, discord.add_channel("help", forum=True)
    report = discord.post(bob, discord.general, "it crashes")
    thread, post = discord.start_thread(bob, report), discord.start_post(bob, forum, "Help", "it hangs")
    await listener.start()

    for place, text in (thread, "it crashes"), (post, "it hangs"):
        trigger = await listener.trigger(discord.mention(alice, place, "why?"))
        assert trigger.context == (Quote(relation="opener", author="bob", text=text),)
    forward = await listener.trigger(discord.forward(alice, report, discord.dm_channel(alice)))
    assert [(it.relation, it.text) for it in forward.context] == [("forward", "it crashes")]
    opened = discord.start_post(alice, forum, "New", f"{discord.bot.mention} from the start")
    assert (await listener.trigger(opened)).threads == (key(opened), key(forum))


async def test_edits_and_deletions_point_at_the_first_trigger(discord, listener):
    alice, general = discord.alice, discord.general
    await listener.start()
    request = discord.mention(alice, general, "frist")
    first = await listener.trigger(request)
    discord.emit_message(request, "MESSAGE_UPDATE")  # a link's preview
    discord.edit(request, f"{discord.bot.mention} first")
    discord.emit_message(request, "MESSAGE_UPDATE")
    edit = await listener.trigger(request, ":edit:")
    assert (edit.kind, edit.refers_to, edit.text, edit.threads) == ("edit", first.id, "first", first.threads)

    listener.store.write_now(triggers.keep, first)
    await listener.stop()
    await listener.start()
    chatter = discord.post(alice, general, "chatter")
    discord.edit(chatter, "more chatter")
    discord.delete(chatter)
    discord.delete(request)
    gone = await listener.trigger(request, ":deleted")
    assert (gone.refers_to, gone.threads, gone.actor, gone.text) == (first.id, first.threads, first.actor, "")
    assert [it.kind for it in listener.triggers] == ["message", "edit", "deletion"]


async def test_closing_a_bound_thread_unbinds_it_by_event_and_after_downtime(discord, listener):
    made = [discord.start_thread(discord.alice, discord.general) for _ in range(5)]
    bindings = [bind(listener, thread) for thread in made]
    expected = [
        (key(made[index]), Unbind(binding_id=bindings[index].id, cause=cause))
        for index, cause in enumerate(["archived", "deleted", "archived", "deleted"])
    ]
    await listener.start()
    discord.archive(discord.start_thread(discord.bob, discord.general))
    discord.archive(made[0])
    discord.delete_thread(made[1])
    await listener.until(lambda: len(listener.signals) >= 2)
    assert listener.signals == expected[:2]

    await listener.stop()
    listener.signals.clear()
    discord.post(discord.alice, made[2], "last words")
    discord.archive(made[2])
    discord.delete_thread(made[3])
    await listener.start()
    await listener.trigger(discord.post(discord.alice, made[4], "still bound"))
    assert listener.signals == expected
    assert listener.texts == ["last words", "still bound"]


async def test_a_dm_brings_roles_as_soon_as_the_policy_needs_them(discord, listener, monkeypatch):
    monkeypatch.setattr("gateway.policy.STORE_WAITS_SECONDS", 60)
    alice, role = discord.alice, discord.add_role("team")
    alice.roles.append(role)
    await listener.start()
    assert (await listener.trigger(discord.dm(alice, "listed by id"))).actor.roles == ()
    by_role = Settings.model_validate({"channels": {"discord": discord.config(allowFrom=[f"role:{role}"])}})
    listener.store.write_now(policies.apply, by_role.current_policy, "command")
    assert f"role:{role}" in (await listener.trigger(discord.dm(alice, "listed by role"))).actor.roles


async def test_a_reply_brings_the_screenshot_or_the_alert_that_it_points_at(discord, listener):
    await listener.start()
    screenshot = discord.post(discord.bob, discord.general, "", files={"crash.png": b"png"})
    graph = {"type": 2, "style": 5, "label": "Graph", "url": "https://example.com/graph"}
    section = {"type": 9, "components": [{"type": 10, "content": "Disk at 97%"}], "accessory": graph}
    box = {"type": 17, "components": [{"type": 10, "content": "# db-1"}, {"type": 14}, section]}
    alert = discord.alert(discord.general, "Monitor", components=[box])
    about_file, about_alert = [
        await listener.trigger(discord.reply(discord.alice, it, f"{discord.bot.mention} why?"))
        for it in (screenshot, alert)
    ]
    assert [(it.name, it.ref["message"]) for it in about_file.attachments] == [("crash.png", screenshot.id)]
    assert [it.text for it in about_file.context] == ["[file: crash.png]"]
    assert [(it.author, it.text) for it in about_alert.context] == [
        ("Monitor", "# db-1\nDisk at 97%\nGraph: https://example.com/graph")
    ]


async def test_a_sticker_alone_is_read_by_its_name(discord, listener):
    thread = discord.start_thread(discord.bot, discord.general)
    await listener.start()
    sent = await listener.trigger(discord.sticker(discord.alice, thread, "Thumbs up $(id)"))
    assert sent.text == "[sticker: Thumbs up id]"
