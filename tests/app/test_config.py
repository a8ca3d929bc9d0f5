import os
import sys
from pathlib import Path

import pytest

from threadwork.config.document import MAX_FILE_BYTES
from threadwork.config.load import load_deployment
from threadwork.errors import UserError

SECRET = "s3cret-Value-123"
DISCORD = "channels:\n  discord:\n    token: ${BOT}\n"
AGENT = "agents:\n  main:\n    executor: command\n    command: [sh]\n"
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})


def load(text, env=f"BOT={SECRET}\n"):
    Path("threadwork.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    Path(".env").write_bytes(env.encode())
    return load_deployment()


def refusal(*args):
    with pytest.raises(UserError) as caught:
        load(*args)
    return str(caught.value)


def test_the_config_is_found_by_flag_then_variable_then_name(tmp_path):
    bare = load_deployment()
    assert bare.config_path is None and bare.settings.agents["main"].command == ("sh",)
    assert bare.state_dir.is_relative_to(tmp_path)
    for port, name in enumerate(("threadwork.yaml", "variable.yaml", "flag.yaml"), 1):
        Path(name).write_text(f"http: {{port: {port}}}")
    assert load_deployment().settings.http.port == 1
    os.environ |= {"THREADWORK_CONFIG": "variable.yaml", "THREADWORK_STATE_DIR": "here"}
    assert load_deployment().settings.http.port == 2
    flagged = load_deployment(Path("flag.yaml"))
    assert (flagged.settings.http.port, flagged.state_dir) == (3, tmp_path / "here")
    with pytest.raises(UserError, match=r"Cannot read gone\.yaml"):
        load_deployment(Path("gone.yaml"))


def test_a_misnamed_config_is_not_passed_over():
    Path("threadwork.yml").write_text(AGENT)
    with pytest.raises(UserError, match=r"rename it to threadwork\.yaml"):
        load_deployment()


def test_the_key_decides_the_type():
    settings = load(
        "policy: {acceptMode: off}\ncleanup:\n"
        "agents:\n  007: {executor: command, command: [no, 1.10, true], label: 12:30, rerun: on}\n"
        "temporal: {tls: no, namespace: 2026-01-01, apiKey: null}\n"
        f"{DISCORD}    allowFrom: [0123, 80351110224678912, 1e3, role:1]\n"
    ).settings
    agent = settings.agents["007"]
    assert settings.policy.accept_mode == "off"
    assert (agent.command, agent.label, agent.rerun) == (("no", "1.10", "true"), "12:30", True)
    assert (settings.temporal.tls, settings.temporal.api_key) == (False, None)
    assert settings.temporal.namespace == "2026-01-01"
    assert settings.channels.discord.allow_from == ("0123", "80351110224678912", "1e3", "role:1")


def test_files_saved_on_windows():
    deployment = load("\ufeff" + DISCORD.replace("\n", "\r\n"), f'\ufeffBOT="{SECRET}"\r\nOTHER=1\r\n')
    assert deployment.settings.secrets == {SECRET}


def test_merges_and_paths(tmp_path):
    (tmp_path / "etc").mkdir()
    (path := tmp_path / "etc" / "t.yaml").write_text(
        "agents:\n  a: &a {executor: command, command: [sh], label: A}\n  b: {label: B, <<: *a}\n"
        "temporal: {tls: {caFile: ca.pem}}"
    )
    settings = load_deployment(path).settings
    assert (settings.agents["b"].label, settings.agents["b"].command) == ("B", ("sh",))
    assert settings.temporal.tls.ca_file == tmp_path / "etc" / "ca.pem"


def test_variables_stay_text_and_secret_ones_are_masked():
    os.environ["PORT"] = "81"
    deployment = load(
        'http: {port: "${PORT}"}\nstore: {url: "postgresql://me:${P}@db/x"}\n'
        'agents:\n  main: {executor: command, command: ["${PROGRAM}", "--key=${API_KEY}", "$${HOME} $1"]}\n'
        f'{DISCORD}    accounts: {{work: {{token: "${{WORK}}"}}}}\n',
        "PORT=82\nPROGRAM='a: [b] # c'\nAPI_KEY=key-12345\nP=pass-12345\n"
        f"BOT={SECRET}\nWORK=work-12345\n?? x\n",
    )
    assert deployment.settings.http.port == 81
    assert deployment.settings.agents["main"].command == ("a: [b] # c", "--key=key-12345", "${HOME} $1")
    masked = deployment.mask(f"{SECRET} key-12345 pass-12345 work-12345 a: [b] # c")
    assert masked == "[secret] " * 4 + "a: [b] # c"
    assert "BOT" not in os.environ


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            DISCORD + "    alowFrom: []",
            ":4: channels.discord.alowFrom: unknown key; did you mean `allowFrom`?",
        ),
        (DISCORD + "    accounts: {a: {allow_from: []}}", "accounts.a.allow_from: unknown key; did you mean"),
        ("channels: {discrod: {}}", "did you mean `discord`?"),
        ("discord: {}", ":1: discord: unknown key here; it belongs under channels"),
        ("temporal: {tls: {cafile: x}}", ":1: temporal.tls.cafile: unknown key; did you mean `caFile`?"),
        ("http:\n  port: 1\n  port: 2", ":3: http.port: already set on line 2"),
        ("http:\n  port: 12:30", ":2: http.port: write a whole number."),
        ("http:\n  port: 70000", ":2: http.port: it should be less than or equal to 65535."),
        ("cleanup: {afterHours: 2h}", "cleanup.afterHours: write a plain number"),
        ("temporal: {address: localhost}", "temporal.address: write it in the form of 127.0.0.1:7233."),
        ("policy: {acceptMode: false}", "policy.acceptMode: it should be 'off', 'observe' or 'auto'."),
        (AGENT + "    allowFrom:", ":5: agents.main.allowFrom: has no value"),
        (AGENT.replace("[sh]", "sh -e"), ":4: agents.main.command: write a list"),
        ("agents:\n  main: {command: [sh]}", ":2: agents.main.executor: this key is missing"),
        ("\nchannels:\n  discord:\n", ":3: channels.discord.token: is missing; set it"),
        (DISCORD + "    allowFrom:\n    - 1\n    - role: 2", ":6: channels.discord.allowFrom[1]: write one"),
        (DISCORD + "    routes: [{channel: 1, agent: x}]", ":4: channels.discord.routes: names the agent"),
        (DISCORD + "    routes: [{channel: 1, agent: '${BOT}'}]", "names the agent '[secret]'"),
        ("http:\n  token: ${NONE}", ":2: http.token: NONE is not set; export it"),
        ("http:\n  token: ${BOT:-x}", ":2: http.token: write a variable as ${NAME}"),
        ("http: {token: ${BOT}}", ":1: not valid YAML: inside [] or {}, a variable needs quotes"),
        (f"http:\n  token: '{SECRET}\n  port: 1", ":2: not valid YAML: close the quote"),
        (f"http:\n  token: *{SECRET}", ":2: not valid YAML: * and & start an alias"),
        (f"http:\n  token: !{SECRET}", ":2: YAML tags are not read"),
        (f"http: {{token:{SECRET}}}", ":1: http.token:...: unknown key; write `key: value`"),
        (f"http:\n  token: [{SECRET}]", ":2: http.token: write one value"),
        ("http:\n\tport: 1", ":2: not valid YAML: replace the tab"),
        ("http:\n  port:\u00a01", ":2: replace the no-break space"),
        ("http:\n  token: \u201cabc\u201d", ":2: http.token: these are curly quotes"),
        ("```yaml\nhttp: {}\n```", ":1: not valid YAML: remove the Markdown fence"),
        ("http: {}\n---\nstore: {}", ":2: not valid YAML: a second document"),
        ('http:\n  host: "\\U00110000"', ": not valid YAML: a \\U escape names no character"),
        (AGENT + '    label: "\\ud83d\\ude00"', ":5: agents.main.label: an escape here is a NUL or half of"),
        (AGENT.replace("sh", '"sh\\0"'), ":4: agents.main.command[0]: an escape here is a NUL"),
        ("just words", "threadwork.yaml: write keys under it"),
        ("http: {}".encode("utf-16"), ":1: this is not UTF-8"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than 256 KiB"),
        ("a: " + "[" * 5000, ":1: nested more than 20 levels"),
        ("a: &a [*a]", ":1: a: aliases nest more than 20 levels"),
        ("session: {hookTimeoutSeconds: 61}", "session.hookTimeoutSeconds"),
        (ALIAS_BOMB, "more than 20000 values"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_an_error_gives_the_place_and_the_fix_and_no_secret(text, expected):
    message = refusal(text)
    assert message.startswith("threadwork.yaml") and expected in message
    assert "\n" not in message and SECRET not in message


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (f"BOT={SECRET}\n\nBOT=other", "BOT differs on lines 1 and 3 of .env"),
        ("BOT=\n", "BOT is empty"),
        (f"A=1\n\nBOT: {SECRET}", "cannot read BOT at .env:3"),
        ("A=1\nBOT=${A}", "BOT refers to another variable at .env:2"),
        (f"BOT=\u201c{SECRET}\u201d", "BOT is in curly quotes at .env:1"),
        (f"BOT={SECRET}\u200b", "BOT has an invisible U+200B at .env:1"),
    ],
)
def test_a_doubtful_env_file_is_refused(env, expected):
    message = refusal(DISCORD, env)
    assert expected in message and SECRET not in message


def test_a_plugin_adds_its_kind_and_is_imported_only_when_named(tmp_path, monkeypatch):
    (info := tmp_path / "pager-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pager\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[threadwork.sources]\npager = pager_plugin:Pager\nbroken = gone:X\n"
    )
    (tmp_path / "pager_plugin.py").write_text(
        "from pydantic import SecretStr\n"
        "from gateway.connector import Connector\n"
        "from schemas.settings.accounts import AccountSettings\n"
        "class PagerSettings(AccountSettings):\n    api_key: SecretStr\n"
        "class Pager(Connector):\n    settings_type = PagerSettings\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert "did you mean `pager`?" in refusal("channels: {pagr: {}}")
    assert "pager_plugin" not in sys.modules
    deployment = load("channels:\n  pager:\n    apiKey: ${BOT}")
    assert set(deployment.settings.accounts) == {"http:default", "pager:default"}
    assert deployment.settings.secrets == {SECRET}
    assert "did you mean `apiKey`?" in refusal("channels: {pager: {apiKy: x}}")
    assert ":1: channels.broken: its plugin does not load" in refusal("channels: {broken: {}}")
