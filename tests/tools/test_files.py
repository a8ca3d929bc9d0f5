import os

from activities.tools.files import MAX_FILE_BYTES
from tests.agents.scripted_acp import call


async def test_a_file_is_sent_only_from_inside_the_directory(deploy, tmp_path):
    s = await deploy(env={"DEPLOY_KEY": "hunter2hunter2"})
    work = s.ticket_dir((await s.ask("say ready", thread="files")).ticket_id)
    outside = tmp_path / "outside.txt"
    outside.write_text("private")
    (work / "far").symlink_to(outside)
    (work / "folder").symlink_to(tmp_path)
    (work / "loop").symlink_to("loop")
    (work / "key").write_text("key=hunter2hunter2")
    (work / "big").write_bytes(bytes(MAX_FILE_BYTES + 1))
    os.mkfifo(work / "pipe")

    refused = dict.fromkeys((str(outside), "../claim", "far", "folder/outside.txt"), "outside your working")
    refused |= {"loop": "loop", "key": "secret", "big": "10 MiB", "pipe": "ordinary", "gone": "No such file"}
    reply = await s.ask("; ".join(call("send_file", path=path) for path in refused), thread="files")
    for line, words in zip(reply.text.splitlines(), refused.values(), strict=True):
        assert line.startswith("refused: ") and words in line


async def test_a_file_arrives_before_the_answer(discord, deploy_on_discord):
    await deploy_on_discord()
    send = call("send_file", path="chart.txt", text="The chart")
    discord.mention(discord.alice, discord.general, f"write chart.txt a chart; {send}; say Sent it")
    answer = await discord.wait_for_post(discord.general, "Sent it")
    [post] = discord.posts(discord.general, "The chart")
    assert int(post.id) < int(answer.id)
    assert [(file.name, file.content) for file in post.attachments] == [("chart.txt", b"a chart")]
