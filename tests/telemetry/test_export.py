import json
import subprocess
import sys

import pytest

from tests.agents.scripted_acp import COMMAND
from tests.harness.processes import clean_environment
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.model import LoopbackModel
from tests.policy.rig import assessor_on, verdict
from tests.telemetry.collector import Collector, attributes
from threadwork.errors import UserError
from threadwork.telemetry.environment import endpoint

WORDS = "marmalade"


@pytest.fixture
async def collector():
    async with Collector() as collector:
        yield collector


async def test_each_message_has_one_trace_from_the_inbox_to_its_delivery(collector, stack, monkeypatch):
    for name, value in collector.env.items():
        monkeypatch.setenv(name, value)
    s = await stack(start=("gateway",))
    first, second = [await s.post(text, thread="one") for text in (f"echo {WORDS}", f"echo {WORDS} again")]
    await s.start("worker")
    await s.reply(second)

    def names(message):
        return [span.name for span in collector.trace_of(message.trigger_id)]

    await eventually(lambda: "deliver" in names(second))
    assert list(dict.fromkeys(names(second))) == ["receive", "admit", "run_assignment", "deliver"]
    assert {"receive", "admit", "run_assignment"} <= {*names(first)}
    root, *rest = collector.trace_of(second.trigger_id)
    assert {span.parent_span_id for span in rest} == {root.span_id}
    assert collector.trace_of(first.trigger_id)[0].trace_id != root.trace_id
    assert attributes(rest[-1])["threadwork.ticket"] == s.tickets()[0].id

    await eventually(lambda: collector.value("threadwork.time_to_answer", kind="reply") >= 2)
    await eventually(lambda: collector.value("threadwork.source.lag", source="http:default") == 2)
    await eventually(lambda: collector.value("threadwork.dispositions", disposition="evaluated"))
    await s.stop()
    assert not any(WORDS.encode() in body for body in collector.bodies)


@pytest.mark.full
async def test_real_processes_export_every_metric_and_log_the_trace(collector, stack):
    async with LoopbackDiscord() as discord:
        with LoopbackModel(lambda _: verdict("accept", scope=WORDS, label=WORDS)) as model:
            config = {
                "agents": {"main": {"executor": "acp", "command": COMMAND}},
                "policy": {"assessor": assessor_on(model)},
                "channels": {"discord": discord.config(allowFrom=[discord.alice.id])},
                "session": {"statusAfterSeconds": 3600},
                "temporal": {"heartbeatSeconds": 60},
            }
            s = await stack(config, processes=True, env=collector.env)
            await discord.connected()
            discord.fail("POST", "/channels/*/messages", 503)
            go = s.directory / "go"
            discord.mention(discord.alice, discord.general, f"pause {go}; usage; say {WORDS}")
            await eventually(
                lambda: collector.value("threadwork.queue.depth", queue="assignments_running"), seconds=120
            )
            go.touch()
            await discord.wait_for_post(containing=WORDS)
        await eventually(lambda: collector.value("threadwork.time_to_answer", source="discord:default"))
        await eventually(lambda: collector.value("threadwork.source.up", source="discord:default"))
        await eventually(lambda: collector.value("temporal_workflow_task_execution_latency"))
        await s.stop()

    assert collector.value("threadwork.time_to_receipt") == 1
    assert collector.value("threadwork.delivery.failures", final=False) == 1
    assert collector.value("threadwork.tokens", agent="main", direction="input") == 100
    [ticket] = s.tickets()
    spans = collector.trace_of(ticket.request.id)
    assert {span.name for span in spans} == {"receive", "admit", "assess", "run_assignment", "deliver"}
    assert collector.keys == {"collector-key"}
    assert not any(WORDS.encode() in body for body in collector.bodies)

    lines = [json.loads(line) for line in s.worker_log().splitlines() if line != "ready: worker"]
    [started] = (line for line in lines if line["message"].startswith("assignment.started"))
    ids = (ticket.request.home, ticket.id, spans[0].trace_id.hex())
    assert (started["thread"], started["ticket"], started["trace"]) == ids


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, None),
        ({"EXPORTER_OTLP_METRICS_ENDPOINT": "http://c/m"}, None),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c/"}, "http://c/v1/traces"),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c", "EXPORTER_OTLP_TRACES_ENDPOINT": "http://d/t"}, "http://d/t"),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c", "TRACES_EXPORTER": "none"}, None),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c", "SDK_DISABLED": "TRUE"}, None),
        ({"TRACES_EXPORTER": "otlp"}, "http://localhost:4318/v1/traces"),
        ({"TRACES_EXPORTER": "zipkin"}, UserError),
        ({"EXPORTER_OTLP_ENDPOINT": "http://c", "EXPORTER_OTLP_PROTOCOL": "grpc"}, UserError),
        ({"EXPORTER_OTLP_ENDPOINT": "c:4318"}, UserError),
    ],
)
def test_the_standard_variables_decide(monkeypatch, variables, expected):
    monkeypatch.setattr("os.environ", {f"OTEL_{name}": value for name, value in variables.items()})
    if expected is UserError:
        with pytest.raises(UserError, match=r"OTLP|otlp"):
            endpoint("TRACES")
    else:
        assert endpoint("TRACES") == expected


@pytest.mark.full
def test_by_default_the_sdk_is_not_imported_and_the_made_token_is_masked(tmp_path):
    program = """
import logging, sys, worker
from threadwork.runtime import open_runtime
from threadwork.serve import serve

async def role(deployment, ready):
    async with open_runtime(deployment, "probe", lazy=True):
        logging.warning("token %s", (deployment.state_dir / "http.token").read_text())
        print([name for name in sys.modules if name.startswith(("opentelemetry.sdk", "opentelemetry.exporter"))])

serve(role, "probe")
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=clean_environment(tmp_path), capture_output=True
    )
    assert done.stdout == b"[]\n" and b"token [secret]" in done.stderr, done.stderr
