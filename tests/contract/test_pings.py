"""A write may notify one person."""

from tests.contract.rig import Rig


async def test_a_ping_reaches_its_person_alone_and_once(kind, service, tmp_path):
    async with Rig(kind, service.account(), tmp_path) as rig:
        await rig.start()
        service.ask("request")
        request = await rig.trigger("request")
        await rig.deliver(request.reply_to, "Not for here", ping="other:default:someone")
        assert service.pinged() == []
        service.drop(*service.posting)
        filler = "x" * (rig.edges.channel(rig.source).max_chars - 1)
        await rig.deliver(request.reply_to, f"{filler}\nMay I?", ping=request.sender)
        assert [str(who) for who in service.pinged()] == [str(service.alice.id)]
        assert sum("May I?" in text for text in service.said()) == 1
