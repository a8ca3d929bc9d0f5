"""A Policy that changes under running processes."""

import pytest

from activities.assessor import Assessor
from schemas.policy import Policy
from store import policies, usage
from tests.harness.waiting import eventually
from tests.policy.rig import (
    AGENTS,
    RULES,
    SHELL,
    answer_to,
    assessor_on,
    edit_config,
    in_phase,
    reasons,
    send,
    story_of,
    verdict,
    working,
)


def listing(*people):
    return {"channels": {"http": {"allowFrom": ["operator", *people]}}}


def notes(s, ticket):
    return [item.note.key for item in s.ticket(ticket.id).inputs if item.kind == "policy"]


async def test_a_change_voids_a_running_eval_even_after_the_model_has_answered(assessed, script, monkeypatch):
    s = await assessed({"policy": {"assessor": {"timeoutSeconds": 600}}})
    script.held |= {"echo alice", "echo carol"}
    alice, carol = await send(s, "echo alice"), await send(s, "echo carol", by="carol")
    await script.asked("echo alice")
    await script.asked("echo carol")
    script.held.clear()  # the two calls stay hung
    before = s.deployment.settings.current_policy
    version = await edit_config(s, listing("carol"))
    assert await reasons(s, alice) == ["gate_unlisted_addressed_ignored"]
    ticket = await in_phase(s, (await s.reply(carol.message_id)).ticket_id, "ended")
    assert (ticket.mandate.policy_version, len(script.about("echo carol"))) == (version, 2)

    # With no await between the change and the activity's result, only the Thread's own check can see it.
    bounded, nobody = Assessor._bounded, Policy(agents=before.agents, sources={})

    def change_as_it_answers(self, answer):
        s.store.write_now(policies.apply, nobody, "command")
        return bounded(self, answer)

    monkeypatch.setattr(Assessor, "_bounded", change_as_it_answers)
    assert await reasons(s, await send(s, "echo too late", by="carol")) == ["gate_empty"]
    assert (len(script.about("echo too late")), len(s.tickets())) == (1, 1)


@pytest.mark.one_worker(reason="It counts signals, and every worker sends its own.")
async def test_only_affected_open_tickets_are_told_even_if_no_worker_ran_then(assessed, script):
    # Run again after the restart, so that the Tickets stay open.
    agents = {"main": {"executor": "command", "command": ["sh"], "rerun": True}}
    s = await assessed({"policy": {"acceptMode": "auto"}, "agents": agents})
    script.answers["sleep 601"] = verdict("accept", matched_rules=["red"])
    by_rule = await working(s, "sleep 601", by="carol", addressed=False)
    alice = await working(s, "sleep 600")
    carol = await working(s, "sleep 600", by="carol")

    await edit_config(s, listing("carol"))
    assert await eventually(lambda: notes(s, alice)) == ["note_policy"]
    await s.stop("worker")
    await edit_config(s, {"policy": {"rules": [RULES[0] | {"when": "CI is very red"}]}})
    await s.start("worker")

    async def told(ticket):
        history = await s.client.get_workflow_handle(f"ticket/{ticket.id}").fetch_history()
        signals = [event.workflow_execution_signaled_event_attributes for event in history.events]
        return [it.input.payloads[0].data.decode() for it in signals if it.signal_name == "policy_news"]

    # Tickets are told newest first, so the others have had their turn by then.
    assert "note_policy_rule" in (await eventually(lambda: told(by_rule)))[0]
    assert (len(await told(alice)), await told(carol)) == (1, [])
    assert s.ticket(alice.id).mandate_standing == "valid"


async def test_routes_and_an_agents_allow_list_and_a_mandate_revoked_before_a_revival(stack):
    routes = {
        "routes": [{"channel": "infra", "agent": "ops"}],
        "allowFrom": ["operator", "alice", "role:dev"],
    }
    s = await stack({"agents": AGENTS, "channels": {"http": routes}})
    inherited = await answer_to(s, "echo hi", by="operator", places=("a-thread", "infra"))
    assert (await in_phase(s, inherited.ticket_id, "ended")).agent.id == "ops"
    for text, place in (("echo hi", "infra"), ("/spawn echo hi agent:ops", "general")):
        assert "agents.ops.allowFrom" in (await answer_to(s, text, thread=place)).text
    assert (await answer_to(s, "echo by role", by="dave", roles=("role:dev",))).text == "by role"

    first = await answer_to(s, "echo first", thread="t")
    await in_phase(s, first.ticket_id, "ended")
    await edit_config(s, listing())
    follow_up = await send(s, "echo second", by="operator", thread="t")
    second = await s.reply(follow_up.message_id)
    assert second.text == "second" and second.ticket_id != first.ticket_id
    assert "mandate_revoked" in await reasons(s, follow_up)
    await eventually(lambda: s.ticket(first.ticket_id).mandate_standing == "revoked")
    assert s.ticket(first.ticket_id).assignments == 1


@pytest.mark.full
async def test_a_bad_file_is_refused_and_a_new_agent_keeps_its_requests_for_the_restart(stack, caplog):
    s = await stack({"agents": AGENTS})
    version = s.deployment.settings.current_policy.version
    s.config_path.write_text(s.config_path.read_text() + "policy: {acceptMode: always}\n")
    await eventually(lambda: "config.refused" in caplog.text)
    assert "policy.acceptMode" in caplog.text and s.store.read_now(policies.current_version) == version
    s.config_path.write_text("")
    await eventually(lambda: "is empty, as a failed save" in caplog.text)
    assert s.store.read_now(policies.current_version) == version

    route = {"channel": "new", "agent": "fresh", "listen": "all"}
    changes = {"agents": {"fresh": SHELL}, "channels": {"http": {"routes": [route]}}}
    await edit_config(s, changes | {"policy": {"acceptMode": "off"}})
    await eventually(lambda: "for agents.fresh, channels.http.routes[].listen\n" in caplog.text)
    request = await send(s, "echo kept", by="operator", thread="new")
    assert "Restart the worker" in (await s.reply(request.message_id)).text
    await s.worker.restart()
    await s.post("/retry", thread="new")
    await eventually(lambda: "kept" in [it.text for it in story_of(s, request).writes], "the answer")
    assert [ticket.agent.id for ticket in await eventually(s.tickets)] == ["fresh"]


@pytest.mark.full
async def test_a_change_counts_as_announced_in_the_end(stack):
    s = await stack()
    await edit_config(s, listing("alice"))
    assert s.store.read_now(policies.last_unannounced) == 2
    await eventually(lambda: s.store.read_now(policies.last_unannounced) is None)


@pytest.mark.full
async def test_the_assessor_changes_with_no_restart_and_its_tokens_are_counted(stack, model, script, caplog):
    s = await stack({"agents": AGENTS, "limits": {"dailyTokensPerSender": 1}})
    script.answers["echo hello"] = verdict("ignore", answer="judged")

    async def answers(text):
        return (await s.ask("echo hello")).text == text

    assert await answers("hello")
    s.configure({"policy": {"assessor": assessor_on(model)}})
    await eventually(lambda: answers("judged"))
    assert (await s.ask(f"/spawn echo {model.API_KEY}")).text == "[secret]"
    [total] = s.store.read_now(usage.totals, 2, "sender")
    assert total.name == "operator" and total.assessor_tokens == total.input_tokens + total.output_tokens > 0

    del s.config["policy"]
    s.configure({})
    await eventually(lambda: answers("hello"))
    assert "restart_needed" not in caplog.text
