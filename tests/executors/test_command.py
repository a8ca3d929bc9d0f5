import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from executors.environment import INHERITED
from schemas.ports import ChannelUnavailable
from schemas.trigger import Attachment
from schemas.turn import Variable
from tests.executors.rig import Host, living, said


async def test_turns_share_a_directory_and_tickets_do_not(make):
    rig = make()
    assert await rig.text("echo hello > note") == ""
    assert await rig.text("cat note; pwd") == f"hello\n{rig.work}"
    assert await rig.text("ls -A", ticket_id="t2") == ""


async def test_only_text_with_authority_reaches_stdin(make):
    rig = make(command=["cat"])
    guest, note = said("guest", authority=False), said("note", kind="resume", sender=None)
    assert await rig.text("  één", guest, note, "$(two)") == "  één\n$(two)"
    assert (await rig.turn(guest)).report is None
    assert await rig.text("x" * 500_000) == "x" * 500_000
    assert await make(command=["true"]).text("x" * 500_000) == ""


async def test_a_failure_gives_the_status_and_the_end_of_the_output(make):
    rig = make()
    text = await rig.failure("seq 50000 >&2; echo 2 tests failed; exit 7")
    assert "status 7" in text and "49999\n50000" in text and "2 tests failed" in text and len(text) < 1000
    assert "signal 9" in await rig.failure("kill -9 $$")
    assert "more than 4,194,304 bytes" in await rig.failure("yes")
    assert await rig.text(r"printf 'a\377'") == "a\ufffd"
    assert "agents.main.command" in await make(command=["no-such-program"]).failure("hi")
    assert "agents.gone" in await rig.failure("hi", agent_id="gone")


async def test_cutting_the_output_leaves_no_half_of_a_secret(make):
    text = await make(env={"KEY": "k" * 40 + "-end"}).failure("printf '%s%0690d' $KEY 0 >&2; exit 1")
    assert "[secret]" in text and "-end" not in text


async def test_only_registered_variables_are_visible(make, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "not for agents")
    rig = make(command=["env"], env={"REGION": {"value": "eu-central-1", "secret": False}, "PORT": 80})
    registered = [Variable(key=key, value="source", description="") for key in ("GH_REPO", "REGION")]
    seen = dict(line.split("=", 1) for line in (await rig.text("", variables=registered)).splitlines())
    assert (seen["HOME"], seen["THREADWORK_TICKET"]) == (str(rig.root / "home"), "t1")
    assert (seen["REGION"], seen["PORT"], seen["GH_REPO"]) == ("eu-central-1", "80", "source")
    others = {key for key in seen if not key.startswith("THREADWORK_")} - {*INHERITED, "PWD", "SHLVL", "_"}
    assert others == {"HOME", "TERM", "REGION", "PORT", "GH_REPO"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": {"HOME": "/root"}}, "use `homeFiles`"),
        ({"env": {"A=B": "c"}}, "cannot name a variable"),
        ({"env": {"DEBUG": True}}, "in quotes"),
        ({"homeFiles": ["../other/key"]}, "not inside the home directory"),
    ],
)
async def test_bad_settings_name_the_fix(make, settings, message):
    with pytest.raises(ValidationError, match=message):
        make(**settings)


async def test_attachments_get_safe_and_distinct_names(make):
    rig = make()
    names = ("../../claim", "a b\n.txt", "a b\n.txt", "字" * 300)
    files = [Attachment(name=name, ref={"content": str(n)}) for n, name in enumerate(names)]
    files += [Attachment(name="gone", ref={}), Attachment(name="huge", size=2**40, ref={"content": ""})]
    script = "cat $THREADWORK_ATTACHMENTS; echo '' $THREADWORK_ATTACHMENTS_MISSING; ls .attachments | wc -l"
    assert (await rig.text(said(script, attachments=files))).split() == ["0123", "gone", "huge", "4"]


async def test_attachments_outlast_a_short_outage_and_share_their_patience_in_a_long_one(make, monkeypatch):
    monkeypatch.setattr("executors.attachments.FIRST_PAUSE_SECONDS", 0.001)
    outages = {"a": [None, 0.01], "b": [3600], "c": [None] * 1000, "d": [None] * 1000}

    class Flaky(Host):
        async def download(self, item_id, attachment, to):
            if outages[attachment.name]:
                raise ChannelUnavailable("It is not available.", outages[attachment.name].pop())
            to.write_text(attachment.name)

    def asking(names):
        files = [Attachment(name=name, ref={}) for name in names]
        return said(
            "cat /dev/null $THREADWORK_ATTACHMENTS; echo /$THREADWORK_ATTACHMENTS_MISSING", attachments=files
        )

    assert await make().text(asking("ab"), host=Flaky()) == "a/b"
    monkeypatch.setattr("executors.attachments.OUTAGE_SECONDS", 0.05)
    assert await make().text(asking("cd"), host=Flaky(), ticket_id="t2") == "/c d"
    assert len(outages["c"]) < len(outages["d"]) == 999


async def test_an_attachment_does_not_follow_a_link_out_of_the_directory(make, tmp_path):
    rig, outside = make(), tmp_path / "outside"
    outside.mkdir()
    await rig.text(f"ln -s {outside} .attachments")
    item = said(
        "echo $THREADWORK_ATTACHMENTS_MISSING", attachments=[Attachment(name="a", ref={"content": "x"})]
    )
    assert await rig.text(item) == "a"
    assert not list(outside.iterdir())


async def test_prepare_runs_once_and_again_after_a_clean(make):
    rig = make(prepare="echo once >> log")
    assert [await rig.text("cat log; ls; touch mine") for _ in range(2)] == ["once\nlog", "once\nlog\nmine"]
    assert (await rig.executor.clean("t1")).kept is None
    assert not rig.root.exists()
    assert await rig.text("cat log; ls") == "once\nlog"


async def test_a_prepare_that_fails_hangs_or_is_cut_off_starts_again_from_clean(make):
    text = await make(prepare="touch failed; echo no such repo; false\ntrue").failure("true")
    assert "agents.main.prepare" in text and "status 1" in text and "no such repo" in text
    text = await make(prepare="sleep 600", prepareTimeoutSeconds=0.05).failure("true")
    assert "agents.main.prepareTimeoutSeconds" in text
    rig = make(prepare="touch ~/half; echo $$ > pids; sleep 600")
    turn = asyncio.create_task(rig.turn("true"))
    tree = await rig.processes(1)
    turn.cancel()
    await asyncio.wait([turn])
    assert not living(tree)
    assert await make(prepare="touch whole").text("ls -A; ls -A ~") == "whole"


def test_the_protocol_library_is_not_imported_without_an_acp_agent(tmp_path):
    script = (
        "import sys, pathlib; from tests.executors.rig import Rig;"
        f"Rig(pathlib.Path({str(tmp_path)!r})); sys.exit('acp' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
