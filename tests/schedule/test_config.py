"""Cron lines, and the mistakes that a job's config can hold."""

import pytest
import yaml

from schemas.cron import parse_cron
from threadwork.config.load import load_deployment
from threadwork.errors import UserError

JOB = {"cron": "0 9 * * *", "task": "echo hi", "answerOn": {"source": "http", "channel": "reports"}}


@pytest.mark.parametrize(
    ("line", "field", "values"),
    [
        ("*/20 * * * *", "minutes", {0, 20, 40}),
        ("05,50/5 * * * *", "minutes", {5, 50, 55}),
        ("0 9-17/4 * * *", "hours", {9, 13, 17}),
        ("0 0 * JAN,nov-dec *", "months", {1, 11, 12}),
        ("0 0 * * fri-sun", "weekdays", {5, 6, 0}),
        ("0 0 * * 7", "weekdays", {0}),
        ("@monthly", "days", {1}),
    ],
)
def test_a_cron_line_is_read_as_cron_reads_it(line, field, values):
    assert getattr(parse_cron(line), field) == values


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cron": "0 9 * *"}, "five fields"),
        ({"cron": "0 24 * * *"}, "'24' as the hour"),
        ({"cron": "*/0 * * * *"}, "as the minute"),
        ({"cron": "0 0 L * *"}, "as the day"),
        ({"cron": "0 22-2 * * *"}, "runs backwards"),
        ({"cron": "0 0 30 feb *"}, "has a day 30"),
        ({"timeZone": "Europe/Berlinn"}, "not a time zone"),
        ({"agent": "nobody"}, "names the agent 'nobody'"),
        ({"answerOn": {"source": "discord", "account": "Work", "channel": 1}}, "discord.accounts.work"),
    ],
)
def test_a_mistake_names_its_job_and_the_fix(tmp_path, change, words):
    path = tmp_path / "threadwork.yaml"
    path.write_text(yaml.safe_dump({"channels": {"schedule": {"jobs": {"nightly": JOB | change}}}}))
    with pytest.raises(UserError, match=r"channels\.schedule\.jobs\.nightly") as raised:
        load_deployment(path)
    assert words in str(raised.value)


def test_keys_for_people_are_refused(tmp_path):
    path = tmp_path / "threadwork.yaml"
    path.write_text("channels: {schedule: {allowFrom: [alice]}}")
    with pytest.raises(UserError, match="`allowFrom` means nothing"):
        load_deployment(path)
