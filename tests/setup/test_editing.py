"""Help with typing: the config's schema, and shell completion."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from tests.harness.processes import THREADWORK, clean_environment
from threadwork.cli.main import app

# Editors read YAML 1.2, where `off` is text.
SAMPLE = Path(__file__).with_name("sample.yaml").read_text().replace(": off", ': "off"')


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(CliRunner().invoke(app, ["schema"], catch_exceptions=False).output)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schema_takes_numeric_ids_variables_and_short_forms(validator):
    validator.validate(yaml.safe_load(SAMPLE))
    assert validator.schema["$defs"]["HttpSettings"]["properties"]["port"]["description"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("ttlHours", "ttlHour"), ("${PORT}", "eighty"), ("executor: acp", "executor: x"), ("listen:", "hear:")],
)
def test_the_schema_finds_mistakes(validator, right, wrong):
    assert not validator.is_valid(yaml.safe_load(SAMPLE.replace(right, wrong)))


def test_the_shell_completes_commands(tmp_path):
    asking = {"_THREADWORK_COMPLETE": "complete_bash", "COMP_WORDS": "threadwork doc", "COMP_CWORD": "1"}
    done = subprocess.run([THREADWORK], env=clean_environment(tmp_path, **asking), capture_output=True)
    assert done.stdout.split() == [b"doctor"]
