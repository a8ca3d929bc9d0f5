"""No cut leaves a part of a secret, wherever it falls."""

import pytest

from executors.builtin.files import NOTE_CHARS, FileTools, ReadArguments
from executors.local import LocalExecutor
from executors.trees import KEPT_STDERR_BYTES
from schemas.base import clip
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.root import Settings
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Rig
from tests.loopback.model import LoopbackModel
from threadwork.models import load_model

SECRET = "XQZ-KW7VY9JB4HM2GD8RF6NP3CL5WU0EXQZ"
MASK = Masker([SECRET])


def shows_a_part(text):
    return any(SECRET[start : start + 3] in text for start in range(len(SECRET) - 2))


@pytest.fixture
async def make(tmp_path):
    made = []

    def make(**agent):
        made.append(Rig(tmp_path, env={"KEY": SECRET}, **agent))
        return made[-1]

    yield make
    for rig in made:
        await rig.executor.close()


def test_neither_side_of_any_cut_has_a_part():
    text = f"one {SECRET} two"
    for cut in range(len(text) + 1):
        assert MASK(MASK.before_cut(text[:cut])) in ("one "[:cut], f"one [secret]{text[39:cut]}")
        assert MASK(MASK.after_cut(text[cut:])) in (" two"[max(0, cut - 39) :], f"{text[cut:4]}[secret] two")


def test_a_secret_inside_a_longer_one_does_not_hide_the_cut():
    mask = Masker(["password1", "scheme://user:password1@host"])
    assert mask(mask.before_cut("at scheme://user:password1@h")) == "at "


def test_a_text_that_was_clipped_earlier_is_masked_too():
    assert MASK(f"Refused ({clip(f'bad key {SECRET}', 30)}). Well…") == "Refused (bad key [secret]…). Well…"


async def test_an_acp_reply_that_is_cut_inside_a_secret(make):
    rig = make(executor="acp", command=COMMAND, maxOutputChars=1_030)
    text = await rig.text(f"say {'a' * 1_000}{SECRET}")
    assert text == f"{'a' * 1_000}\n\n[The reply was cut after 1,030 characters.]"


async def test_a_builtin_reply_that_is_cut_inside_a_secret(make, tmp_path):
    with LoopbackModel(lambda request: "a" * 1_000 + SECRET) as model:
        own = {"model": f"openai-chat:{model.NAME}", "baseUrl": model.base_url, "apiKey": model.API_KEY}
        agent = {"executor": "builtin", "sandbox": "off", "maxOutputChars": 1_030, **own}
        rig, settings = make(), Settings.model_validate({"agents": {"main": agent}})
        await rig.executor.close()
        rig.executor = LocalExecutor(Deployment(settings, tmp_path, MASK, None), load_model)
        assert await rig.text("hi") == f"{'a' * 1_000}\n\n[The reply was cut after 1,030 characters.]"


async def test_standard_error_that_is_cut_inside_a_secret(make):
    text = await make().failure(f"printf '%s%{KEPT_STDERR_BYTES - 30}s' $KEY last >&2; exit 1")
    assert text.endswith("last") and not shows_a_part(text)


async def test_what_a_model_is_shown_has_no_part_to_repeat(tmp_path):
    assert not shows_a_part(MASK.abridged(f"{'a' * 30}{SECRET}{'b' * 99}{SECRET}{'c' * 30}", 100))
    (tmp_path / "file").write_text("a" * 80 + SECRET + "b" * 500)
    read = next(
        it for it in FileTools(tmp_path, NOTE_CHARS + 100, MASK).tools() if it.arguments is ReadArguments
    )
    text = await read.call(ReadArguments(path="file"))
    assert text.startswith("a" * 80) and not shows_a_part(text)


def test_a_key_of_several_lines_is_masked_in_a_diff_a_numbered_file_and_json():
    lines = ["-----BEGIN PRIVATE KEY-----", SECRET * 2, SECRET[::-1] * 2, "-----END PRIVATE KEY-----"]
    mask = Masker(["\n".join(lines)])
    assert mask("\n".join(lines)) == "[secret]"
    for between in ("\n+", "\r\n", "\n  2\t", "\\n"):
        assert mask(between.join(lines)) == between.join([lines[0], "[secret]", "[secret]", lines[-1]])
