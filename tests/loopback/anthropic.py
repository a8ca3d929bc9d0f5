"""A scripted model on loopback that speaks Anthropic's Messages API, streaming and not.

    with LoopbackAnthropic(lambda request: "Hello") as model: ...  # model.base_url, model.API_KEY, model.NAME

Scripts are those of model.py: they get a Request of the same shape, in which tool results have the role
"tool", and return text, a Call or an HttpError, or here also a list of Calls or a BrokenOff. As in Anthropic's
SDKs, `base_url` has no `/v1`.
"""

import json
import uuid
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.loopback import model
from tests.loopback.model import HttpError, Invalid, LoopbackModel, require

USAGE = {"input_tokens": 100, "output_tokens": 20}
ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 500: "api_error"}


class BrokenOff(str):
    """Text whose stream ends cleanly before its last events, as when a proxy gives up."""


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "".join(block.get("text", "") for block in blocks_of(content))


def results_in(message):
    return [block for block in blocks_of(message["content"]) if block["type"] == "tool_result"]


@dataclass
class Request:
    body: dict

    @property
    def tools(self):
        return {tool["name"]: tool for tool in self.body.get("tools", ())}

    @property
    def turns(self):
        """The conversation as pairs of a role and a text."""
        turns = [("system", text_of(self.body["system"]))] if self.body.get("system") else []
        for message in self.body["messages"]:
            turns += [("tool", text_of(result.get("content"))) for result in results_in(message)]
            if (text := text_of(message["content"])) or not results_in(message):
                turns.append((message["role"], text))
        return turns

    @property
    def last_role(self):
        return self.turns[-1][0]

    def texts(self, role):
        return [text for speaker, text in self.turns if speaker == role]


def check_conversation(messages):
    require(isinstance(messages, list) and messages, 400, "messages must be a list that is not empty")
    unanswered = set()
    for message in messages:
        role = message.get("role")
        require(role in ("user", "assistant", "system"), 400, f"unknown role {role!r}")
        answered = {result["tool_use_id"] for result in results_in(message)}
        require(answered == unanswered, 400, "each tool_use needs its tool_result in the next message")
        unanswered = {block["id"] for block in blocks_of(message["content"]) if block["type"] == "tool_use"}
    require(not unanswered, 400, "a tool_use has no tool_result")


def message_for(request, answer):
    calls = [] if isinstance(answer, str) else answer if isinstance(answer, list) else [answer]
    text = calls[0].narration if calls else answer
    content = [{"type": "text", "text": text}] if text else []
    for call in calls:
        require(call.tool in request.tools, 400, f"{call.tool} is not in {list(request.tools)}")
        use = {"id": f"toolu_{uuid.uuid4().hex}", "name": call.tool, "input": call.arguments}
        content.append({"type": "tool_use", **use})
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": content,
        "stop_reason": "end_turn" if isinstance(answer, str) else "tool_use",
        "stop_sequence": None,
        "usage": USAGE,
    }


def events_of(message):
    opening = {"content": [], "stop_reason": None, "usage": USAGE | {"output_tokens": 1}}
    yield "message_start", {"message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, whole, kind, key = {"text": ""}, block["text"], "text_delta", "text"
        else:
            empty, whole, kind, key = (
                {"input": {}},
                json.dumps(block["input"]),
                "input_json_delta",
                "partial_json",
            )
        yield "content_block_start", {"index": index, "content_block": block | empty}
        for start in range(0, len(whole), 8):
            yield (
                "content_block_delta",
                {"index": index, "delta": {"type": kind, key: whole[start : start + 8]}},
            )
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": {"output_tokens": USAGE["output_tokens"]}}
    yield "message_stop", {}


class Handler(model.Handler):
    def do_POST(self):
        try:
            self.serve(self.server.model, urlsplit(self.path).path)
        except ConnectionError:
            pass  # the client was killed, as tests do
        except Exception as error:
            self.server.model.violations.append(error)
            self.refuse(*(error.args if isinstance(error, Invalid) else (400, repr(error))))

    do_GET = do_POST

    def serve(self, model, path):
        if (self.command, path) == ("GET", "/v1/models"):
            listed = {"data": [{"type": "model", "id": name} for name in model.names], "has_more": False}
            return self.respond(200, "application/json", json.dumps(listed))
        known = path in ("/v1/messages", "/v1/messages/count_tokens")
        require(self.command == "POST" and known, 404, f"no {self.path}")
        request = Request(self.body())
        key = self.headers["X-Api-Key"] or self.headers.get("Authorization", "").removeprefix("Bearer ")
        require(key == model.API_KEY, 401, "wrong API key")
        require(self.headers["Anthropic-Version"], 400, "the anthropic-version header is required")
        require(request.body.get("model") in model.names, 404, f"no model {request.body.get('model')}")
        check_conversation(request.body.get("messages"))
        if path.endswith("count_tokens"):
            return self.respond(200, "application/json", json.dumps({"input_tokens": USAGE["input_tokens"]}))
        require(isinstance(request.body.get("max_tokens"), int), 400, "max_tokens is required")
        model.requests.append(request)
        answer = model.script(request)
        if isinstance(answer, HttpError):
            return self.refuse(answer.status, answer.message)
        message = message_for(request, answer)
        if not request.body.get("stream"):
            return self.respond(200, "application/json", json.dumps(message))
        events = [
            f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n"
            for name, data in events_of(message)
        ]
        sent = events[:-3] if isinstance(answer, BrokenOff) else events
        return self.respond(200, "text/event-stream", *sent)

    def refuse(self, status, message):
        error = {"type": ERROR_TYPES.get(status, "invalid_request_error"), "message": message}
        self.respond(status, "application/json", json.dumps({"type": "error", "error": error}))


class LoopbackAnthropic(LoopbackModel):
    def __enter__(self):
        super().__enter__()
        self._server.RequestHandlerClass = Handler
        self.base_url = self.base_url.removesuffix("/v1")
        return self
