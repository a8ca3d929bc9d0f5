import json
import logging
import sys

import pytest
from temporalio.runtime import LoggingConfig, Runtime

from schemas.masking import Masker
from tests.harness.waiting import eventually
from threadwork.logs import logging_with, set_up_logging
from threadwork.telemetry.core import set_up_core

SECRET = 'a "quoted" secret'


@pytest.fixture
def written(capsys, monkeypatch):
    """Logs one line, and gives what stderr got."""
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)

    def written(*, terminal):
        monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
        set_up_logging("worker", Masker([SECRET]))
        with logging_with(thread="http:default:a", ticket=None):
            logging.getLogger("some").warning("\x1b[31m%s", SECRET)
        return capsys.readouterr().err

    yield written
    logging.captureWarnings(False)


def test_a_line_is_json_unless_on_a_terminal(written):
    line = json.loads(written(terminal=False))
    assert line.pop("time").endswith("+00:00")
    expected = {"level": "WARNING", "role": "worker", "logger": "some", "thread": "http:default:a"}
    assert line == expected | {"message": "\x1b[31m[secret]"}
    assert written(terminal=True).endswith(" worker WARNING some thread=http:default:a: \\x1b[31m[secret]\n")


async def test_the_cores_lines_go_through_our_logging(monkeypatch, caplog):
    made = []
    monkeypatch.setattr(LoggingConfig, "default", LoggingConfig("INFO"))  # the core's test line is no warning
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(Runtime, "set_default", made.append)
    set_up_core("worker")
    made[0]._core_runtime.write_test_info_log("trouble", "detail")
    [record] = await eventually(lambda: [it for it in caplog.records if it.name == "temporalio.core"])
    assert "trouble" in record.message and "\x1b" not in record.message
