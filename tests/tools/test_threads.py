import json

from store import threads, triggers
from tests.agents.scripted_acp import INPUT, call
from tests.harness.waiting import eventually

WAIT = call("report", kind="waiting")


def key(thing):
    return f"discord:default:{thing.id}"


def reasons(s, trigger_id):
    return [d.reason.key for d in s.store.read_now(triggers.dispositions_of, [trigger_id])]


async def test_a_message_handed_back_is_judged_by_its_real_sender(discord, deploy_on_discord):
    s = await deploy_on_discord()
    thread = discord.start_thread(discord.alice, discord.general)
    request = discord.mention(discord.alice, thread, f"touch began; pause go; {WAIT}; say first")
    [first] = await eventually(lambda: [ticket for ticket in s.tickets() if ticket.phase == "working"])
    await eventually(lambda: (s.ticket_dir(first.id) / "began").exists())

    guest = discord.mention(discord.bob, thread, "say for a guest")
    wider = discord.mention(discord.carol, thread, "say wider work")
    steps = [call("hand_back", inputId=key(message)) for message in (guest, wider, wider, request)]
    discord.post(discord.alice, thread, "; ".join([*steps, WAIT]))
    await eventually(lambda: len(s.ticket(first.id).inputs) == 3)
    (s.ticket_dir(first.id) / "go").touch()

    assert (await discord.wait_for_post(thread, "refused: ")).content.count("refused: Only a person's") == 2
    second = await eventually(lambda: next((t for t in s.tickets() if t.id != first.id), None))
    mandate = second.mandate
    assert (mandate.sender.name, mandate.trigger_id, mandate.scope) == ("carol", key(wider), "say wider work")
    await eventually(
        lambda: len(reasons(s, key(guest))) == 3, "the guest's: fanned out, handed back, refused"
    )
    assert len(s.tickets()) == 2

    # Having handed back all that it was sent, and said nothing, a Ticket goes on waiting.
    waiting = await s.ask(f"{WAIT}; say waiting", thread="quiet")
    await s.post(call("hand_back", inputId="$input"), thread="quiet")
    await eventually(lambda: len(s.tickets()) == 4)
    ticket = await eventually(
        lambda: (t := s.ticket(waiting.ticket_id)).assignments == 2 and not t.running and t
    )
    assert ticket.phase == "waiting"


async def test_a_followed_thread_of_another_source_is_context_until_it_is_left(discord, deploy_on_discord):
    s = await deploy_on_discord()
    thread = discord.start_thread(discord.alice, discord.general)
    opening = discord.mention(discord.alice, thread, "say opening")
    await discord.wait_for_post(thread, "opening")
    dm = discord.dm(discord.alice, "say private").channel
    await discord.wait_for_post(dm, "private")
    await eventually(lambda: reasons(s, key(opening)))  # `follow` goes by the record

    async def turn(*steps):
        return await s.ask("; ".join([*steps, WAIT]), thread="watch")

    refusals = await turn(
        call("read_thread", thread=key(thread)),
        call("follow", thread=key(dm)),
        call("follow", thread="irc:default:1"),
        call("unsubscribe", thread="http:default:watch"),
    )
    expected = ("not one of your Threads", "direct messages", "starts with one of", "cannot leave")
    for line, words in zip(refusals.text.splitlines(), expected, strict=True):
        assert words in line

    read = await turn(call("follow", thread=key(thread)), call("read_thread", echo=True, thread=key(thread)))
    said = [(m["from"], m["text"]) for m in json.loads(read.text)["messages"]]
    assert said == [("alice", "@Threadwork say opening"), ("Threadwork", "opening")]

    await eventually(lambda: key(thread) in s.store.read_now(threads.threads_of, read.ticket_id))

    # Even a listed person's words are only context there, and they still reach that Thread's own Ticket.
    heard = discord.mention(discord.alice, thread, "write obeyed yes; say second")
    await discord.wait_for_post(thread, "second")
    await eventually(lambda: key(heard) in s.ticket(read.ticket_id).seen)
    await turn("silent")
    prompts = json.loads(next(s.ticket_dir(read.ticket_id).parent.glob("home/sessions/*.json")).read_text())
    told = [json.loads(about) for prompt in prompts for _, about, _ in INPUT.findall(prompt)]
    assert {(about["thread"], about["from"], about["authority"]) for about in told} == {
        ("http:default:watch", "operator", True),
        (key(thread), "alice", False),
    }
    assert not (s.ticket_dir(read.ticket_id) / "obeyed").exists()
    assert not discord.posts(thread, "context:")

    await turn(call("unsubscribe", thread=key(thread)), "say left")
    missed = discord.mention(discord.alice, thread, "say third")
    await discord.wait_for_post(thread, "third")
    await turn("say later")
    ticket = s.ticket(read.ticket_id)
    assert key(missed) not in ticket.seen and list(ticket.subscriptions) == ["http:default:watch"]
