import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from executors.permissions.rules import judge
from schemas.answers import read_answer
from schemas.permission import Action
from schemas.settings.permissions import PermissionSettings

TEAM = {"allow": ["read", "edit", "shell:pytest *", "shell:git status"], "deny": ["shell:rm -rf *"]}


@pytest.fixture
def ruled(tmp_path):
    def ruled(kind, *subjects, granted=(), **rules):
        action = Action(kind, repr(subjects), "title", subjects)
        return judge(action, PermissionSettings.model_validate(rules or TEAM), granted, tmp_path.resolve())

    return ruled


COMMANDS = {
    "allow": [
        "pytest",
        "pytest -q 'a b' tests/*.py $HOME ${X}",
        "git  status && (pytest -x; pytest) | pytest & # rm -rf x",
        "pytest 2>&1 >/dev/null",
        "pytest > out.txt < in.txt",
        "pytest \\\n  -q",
        "pytest \"$(git status)\" -k 'rm -rf x'",
        "pytest <<'EOF'\n$(curl x)\nEOF",
    ],
    "deny": [
        "rm -rf build",
        "pytest && rm -rf /",
        "pytest $(rm -rf x)",
        "pytest `rm -rf x`",
        "A=1 /bin/rm '-rf' x",
        "sudo -u me rm -rf x",
        "bash -lc 'pytest; r\\m -rf x'",
        "for it in *; do rm -rf $it; done",
    ],
    "ask": [
        "git status --short",
        "pytests",
        "'git status'",
        "pytest; curl x",
        "pytest\ncurl x",
        "pytest $(curl x)",
        "pytest <(curl x)",
        "pytest <<EOF\n`curl x`\nEOF",
        "pytest > /etc/passwd",
        "pytest > ../x",
        "pytest >> ~/.bashrc",
        "pytest > $FILE",
        "git status > x --short",
        "PATH=. pytest",
        "PATH=.; pytest",
        "$PROGRAM",
        "pytest 'open",
        "pytest\n\\\ncurl x",
        "pytest\n\\curl x",
        "pytest &-x2>&1",
        "pytest ;\\ #x",
        "pytest ${X:=$Y}",
        "pytest() { curl x; }; pytest",
        "",
    ],
}


@pytest.mark.parametrize("stance", COMMANDS)
def test_a_compound_command_is_allowed_only_if_every_part_is(ruled, stance):
    assert [it for it in COMMANDS[stance] if ruled("shell", it).stance != stance] == []


PIECES = [
    "ok",
    "bad",
    " ",
    " ",
    "\n",
    ";",
    "&&",
    "|",
    "'",
    '"',
    "\\",
    "`",
    "$(",
    ")",
    "(",
    "#",
    "<<E",
    "E",
    "$",
    "{",
    "}",
]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=7), st.lists(st.sampled_from(PIECES), max_size=3))
def test_bash_runs_nothing_else_in_a_command_that_is_allowed(tmp_path_factory, before, after):
    command, work = "".join(["ok ", *before, "bad", *after]), tmp_path_factory.getbasetemp()
    action = Action("shell", command, command, (command,))
    if judge(action, PermissionSettings(allow=("shell:ok *",)), (), work).stance == "allow":
        script = f"ok() {{ :; }}; command_not_found_handle() {{ echo RAN >&2; }}; PATH=/nowhere\n{command}"
        ran = subprocess.run(["bash", "-c", script], capture_output=True, text=True, cwd=work, input="")
        assert "RAN" not in ran.stderr


def test_the_plain_values_need_no_parsing_and_deny_beats_allow(ruled):
    assert [ruled("shell", "'", default=it).stance for it in ("allow", "deny", "ask")] == [
        "allow",
        "deny",
        "ask",
    ]
    assert ruled("shell", "'", default="allow", deny=["shell:rm *"]).stance == "ask"
    assert ruled("shell", "ls", default="allow", deny=["shell:rm *"]).stance == "allow"
    assert ruled("shell", "ls", default="deny", allow=["shell:pytest *"]).stance == "deny"
    assert (
        ruled("shell", "rm x", granted=["shell:rm x"], allow=["shell"], deny=["shell:rm *"]).stance == "deny"
    )
    assert ruled("shell", "echo x > .env", allow=["shell", "edit"], deny=["edit:.env"]).stance == "deny"


def test_paths_are_relative_to_the_checkout_and_links_are_followed(ruled, tmp_path):
    (tmp_path / "out").symlink_to("/etc")
    assert ruled("edit", str(tmp_path / "a/b.py"), "c.py").stance == "allow"
    assert {ruled("edit", "c.py", it).stance for it in ("../x", "out/passwd", "/etc/passwd")} == {"ask"}
    assert ruled("read", "/usr/lib/x", allow=["read:/usr/*"]).stance == "allow"
    docs = {"allow": ["edit:docs/*"], "deny": ["edit:*.lock"]}
    paths = ("docs/a/b.md", "docs/../b.md", "docs/a.lock", "/a.lock")
    assert [ruled("edit", it, **docs).stance for it in paths] == ["allow", "ask", "deny", "deny"]
    assert ruled("edit", **docs).stance == "ask"
    assert ruled("fetch", "https://a.test/x?y", allow=["fetch:https://a.test/*"]).stance == "allow"
    assert ruled("tool", "mcp__db__drop", allow=["tool:mcp__db__get*"]).stance == "ask"


def test_a_grant_covers_the_like_and_never_what_can_run_anything(ruled):
    def grants(kind, subject):
        found = ruled(kind, subject, default="ask").grants
        assert ruled(kind, subject, granted=found, default="ask").stance == "allow"
        return [rule[:5] if rule.startswith("call:") else rule for rule in found]

    assert grants("shell", "npm run test -- a | tail -5 > log") == [
        "shell:npm run test *",
        "shell:tail *",
        "edit",
    ]
    assert grants("shell", "python -c 'print(1)'") == ["shell:python -c 'print(1)'"]
    assert grants("shell", "git -C x push") == ["shell:git -C x push"]
    assert grants("shell", "rm *.pyc") == grants("shell", "if x; then y; fi") == ["call:"]
    assert grants("fetch", "https://a.test/x") == ["fetch:https://a.test/*"]
    assert grants("shell", "git commit -m \"$(cat <<'E'\nIt's `done`\nE\n)\"") == [
        "shell:git commit *",
        "shell:cat *",
    ]
    assert grants("edit", "a.py") == ["edit"] and grants("edit", "/srv/x") == ["edit:/srv/x"]


@pytest.mark.parametrize("rule", ["Bash(pytest:*)", "shell:", "shell:a && b", "shell:echo 'x", "pytest"])
def test_a_rule_that_would_match_nothing_is_refused(rule):
    with pytest.raises(ValidationError, match=r"write|close it"):
        PermissionSettings(allow=(rule,))


def test_only_a_plain_yes_or_no_answers():
    answers = {
        "once": [
            "yes go ahead",
            "Yes, please!",
            "OK.",
            "`Allow once`",
            "可以",
            "好的\uff0c继续吧",
            "Allow 3",
        ],
        "task": ["allow for this task", "本任务内允许"],
        "deny": ["no", "No, don't.", "no thanks", "Deny", "不行", "Deny 3"],
        "other": [
            "yes but not that",
            "yes?",
            "~~yes~~",
            "yes no",
            "not ok",
            "Allow 2",
            "可以吗",
            "thanks",
            "",
        ],
    }
    for answer, texts in answers.items():
        assert [text for text in texts if read_answer(text, ("Allow 3", "Deny 3")) != answer] == []


def test_a_grant_answers_only_what_would_be_asked(ruled):
    """The Ticket may have been handed to a stricter agent since, or the config changed."""
    same_call = Action("shell", repr(("for x",)), "title").same_call
    for kind, subject, grant in (
        ("shell", "pytest", "shell:pytest *"),
        ("shell", "for x", "shell"),
        ("shell", "for x", same_call),
        ("edit", "a.py", "edit"),
    ):
        assert ruled(kind, subject, granted=[grant], default="ask").stance == "allow"
        assert ruled(kind, subject, granted=[grant], default="deny").stance == "deny"
    assert ruled("shell", "for x", granted=[same_call], default="deny", allow=["shell:ls"]).stance == "allow"
