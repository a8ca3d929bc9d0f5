"""One turn of a `builtin` agent: ask the model, run the tools that it calls, save, and again."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from pydantic import BaseModel
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models import Model
from pydantic_ai.tools import GenerateToolJsonSchema, ToolDefinition

from executors.attachments import fetch_attachments
from executors.builtin.actions import action_of
from executors.builtin.conversation import Conversation
from executors.builtin.files import FileTools
from executors.builtin.plan import plan_tool
from executors.builtin.requests import ModelRequests, WindowFull
from executors.builtin.shell import Shell
from executors.builtin.transcribing import transcribe
from executors.builtin.ways import Ways, ways_of
from executors.errors import TurnFailed
from executors.permissions.guard import Guard, Verdict
from executors.prompt import compose, compose_steering
from executors.seen import prompt_arrived
from executors.steering import note_steered, steered_before
from executors.tools.calls import call_tool
from executors.tools.fetching import tools_for
from executors.trees import Trees
from executors.turn_setup import TurnSetup
from schemas.ports import Tool, ToolRefused
from schemas.report import Report
from schemas.turn import TurnResult

MAX_TOOL_OUTPUT_CHARS = 30_000

_NOT_RUN = {
    "deny": "Error: Permission for this was denied. Do not try to reach the same effect another way.",
    "pause": "[Not run: the turn ended to wait for a person's permission.]",
}
_OVERTAKEN = "[Not run: a new message came first. Call this again if it is still wanted.]"
_CUT_SHORT = {
    "length": "The model reached its token limit. Ask it to continue, or for less at once.",
    "content_filter": "The model refused to continue. Try putting the request another way.",
}


class _NoRoom(TurnFailed):
    """The prompts alone overflow the model's window, and nothing has been done in this turn."""


async def take_turn(setup: TurnSetup, model: Model, trees: Trees) -> TurnResult:
    async with ways_of(setup, trees) as ways:
        return await _converse(setup, model, trees, ways)


async def _converse(setup: TurnSetup, model: Model, trees: Trees, ways: Ways) -> TurnResult:
    files = await fetch_attachments(setup, setup.turn.inputs)
    conversation = await Conversation.open(setup)
    held = conversation.holds(steered_before(setup.directory, setup.turn.inputs))
    prompt = await compose(setup, files, conversation.briefed, room=conversation.max_chars // 12, held=held)
    if not conversation.takes(prompt):  # the request matters more than what was said around it
        prompt = await compose(setup, files, conversation.briefed, room=0, held=held)
    with suppress(_NoRoom):
        return await _answer(setup, model, trees, ways, conversation, prompt)
    least = await compose(setup, files, briefed=False, room=0)
    return await _answer(setup, model, trees, ways, await Conversation.begin(setup), least)


async def _answer(
    setup: TurnSetup, model: Model, trees: Trees, ways: Ways, conversation: Conversation, prompt: str
) -> TurnResult:
    setup.given.set()  # even if it is too long, or it would come back with each later message
    await conversation.add_prompt(prompt)
    prompt_arrived(setup.directory)
    room = min(MAX_TOOL_OUTPUT_CHARS, conversation.max_chars // 8)
    own = [
        Shell(setup, trees).tool(),
        *FileTools(setup.directory.work, room, setup.mask).tools(),
        *ways.tools,
    ]
    tools = {tool.name: tool for tool in [*tools_for(setup), plan_tool(setup.host.transcript), *own]}
    definitions = [_define(tool.name, tool.description, tool.arguments) for tool in tools.values()]
    requests = ModelRequests(setup, model, definitions, trees.mask, ways.told)
    guard, guarded = Guard(setup), {tool.name for tool in own}
    for step in range(setup.agent.max_steps):
        if (response := await _next(requests, conversation)) is None:
            conversation.discard()
            raise (TurnFailed if step else _NoRoom)(
                "This is too long for the model's window. Send less or attach it as a file, "
                f"or set `{setup.key('model')}` to one with a larger window."
            )
        await conversation.add_response(response)
        if not response.tool_calls:
            return TurnResult(report=_report(setup, response))
        for call in response.tool_calls:
            setup.directory.check_claim()  # a stop revokes it before the cancellation gets here
            setup.host.alive()
            if setup.host.steering and setup.host.steering.pending():  # it may say not to do this
                await conversation.add_result(call, _OVERTAKEN)
                continue
            transcribe(setup.host.transcript, call.tool_name, call.args_as_dict(), None)
            verdict = await _judged(guard, call, response, setup, guarded=call.tool_name in guarded)
            result = await _call(tools, call) if verdict == "allow" else _NOT_RUN[verdict]
            transcribe(setup.host.transcript, call.tool_name, call.args_as_dict(), result)
            await conversation.add_result(call, setup.mask.abridged(result, room))
        if guard.question:
            return TurnResult(report=guard.question)
        if step + 1 < setup.agent.max_steps:
            await _steer(setup, conversation)
    raise TurnFailed(
        f"The agent took {setup.agent.max_steps} steps without finishing. "
        f"Ask it to continue, or raise `{setup.key('maxSteps')}`."
    )


async def _steer(setup: TurnSetup, conversation: Conversation) -> None:
    if (steering := setup.host.steering) and (inputs := steering.take()):
        prompt = await compose_steering(setup, inputs)
        if conversation.takes(prompt):  # or it fails in a turn of its own
            note_steered(setup.directory, inputs)
            await conversation.add_prompt(prompt)
            steering.handed(inputs)


async def _next(requests: ModelRequests, conversation: Conversation) -> ModelResponse | None:
    """None: it does not fit the model's window, however much is dropped."""
    while True:
        try:
            return await requests.make(conversation.fitted())
        except WindowFull:
            if not conversation.compact():
                return None


@lru_cache
def _define(name: str, description: str, arguments: type[BaseModel]) -> ToolDefinition:
    schema = arguments.model_json_schema(schema_generator=GenerateToolJsonSchema)
    return ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)


async def _judged(
    guard: Guard, call: ToolCallPart, response: ModelResponse, setup: TurnSetup, *, guarded: bool
) -> Verdict:
    if not guarded or setup.agent.permission_rules.stance == "allow":
        return "pause" if guard.question else "allow"
    action = action_of(call.tool_name, call.args_as_dict(), setup.directory.work, response.text or "")
    verdict = await guard.judge(action)
    setup.directory.check_claim()  # it may have waited for minutes
    return verdict


async def _call(tools: Mapping[str, Tool], call: ToolCallPart) -> str:
    try:
        return await call_tool(tools, call.tool_name, call.args_as_dict())
    except ToolRefused as refusal:
        return f"Error: {refusal}"


def _report(setup: TurnSetup, response: ModelResponse) -> Report | None:
    text = setup.reply((response.text or "").strip())
    if trouble := _CUT_SHORT.get(response.finish_reason or ""):
        return Report(kind="failed", text=f"{trouble}\n\n{text}".strip())
    return Report(kind="ready", text=text) if text else None
