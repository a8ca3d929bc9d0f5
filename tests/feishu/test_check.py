"""What `threadwork doctor` is told."""


async def test_it_gives_the_ids_for_an_empty_allow_list_and_names_a_group_that_it_cannot_read(feishu, rig):
    left = feishu.add_group()
    left.members.clear()
    findings = await rig.connect(allowFrom=[], routes=[{"channel": left.id}]).check()
    [failure] = [it.text for it in findings if it.status == "failed"]
    assert left.id in failure and "add it there" in failure
    assert f"group:{feishu.general.id} has Alice ({feishu.alice.id}), Bob" in findings[-1].text
    assert not feishu.connections and not feishu.posts()
