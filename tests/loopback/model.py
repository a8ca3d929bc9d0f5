"""A scripted model on loopback that speaks OpenAI's chat completions, streaming and not.

    with LoopbackModel(lambda request: "Hello") as model: ...  # model.base_url, model.API_KEY, model.NAME

The script gets each Request and returns text, a Call or an HttpError. It should choose by the conversation
and not by counting, because agents make side requests, such as for a title. A request that the real service
would refuse is refused here, and fails the test when the `with` ends.
"""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


@dataclass
class Call:
    tool: str
    arguments: dict
    narration: str = ""


@dataclass
class HttpError:
    status: int
    message: str


@dataclass
class Request:
    body: dict

    @property
    def tools(self):
        return {tool["function"]["name"]: tool["function"] for tool in self.body.get("tools", ())}

    @property
    def last_role(self):
        return self.body["messages"][-1]["role"]

    def texts(self, role):
        contents = [
            message.get("content") or "" for message in self.body["messages"] if message["role"] == role
        ]
        return [c if isinstance(c, str) else "".join(part.get("text", "") for part in c) for c in contents]


class Invalid(Exception):
    """Takes an HTTP status and a message."""


def require(condition, status, message):
    if not condition:
        raise Invalid(status, message)


def check_conversation(messages):
    require(isinstance(messages, list) and messages, 400, "messages must be a list that is not empty")
    unanswered = set()
    for message in messages:
        role = message.get("role")
        require(role in ("system", "developer", "user", "assistant", "tool"), 400, f"unknown role {role!r}")
        if role == "tool":
            require(message.get("tool_call_id") in unanswered, 400, "a tool message answers no tool call")
            unanswered.remove(message["tool_call_id"])
        else:
            require(not unanswered, 400, "a tool call has no tool message")
            unanswered = {call["id"] for call in message.get("tool_calls") or ()}
    require(not unanswered, 400, "a tool call has no tool message")


def message_for(request, answer):
    if isinstance(answer, str):
        return {"role": "assistant", "content": answer}
    require(
        answer.tool in request.tools, 400, f"the script calls {answer.tool}, not in {list(request.tools)}"
    )
    function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
    call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return {"role": "assistant", "content": answer.narration, "tool_calls": [call]}


def deltas_of(message):
    yield {"role": "assistant", "content": ""}
    for start in range(0, len(message["content"]), 8):
        yield {"content": message["content"][start : start + 8]}
    for call in message.get("tool_calls", ()):
        yield {"tool_calls": [{**call, "index": 0, "function": {**call["function"], "arguments": ""}}]}
        yield {"tool_calls": [{"index": 0, "function": {"arguments": call["function"]["arguments"]}}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        try:
            require(self.command == "POST" and self.path == "/v1/chat/completions", 404, f"no {self.path}")
            request = Request(self.body())
            require(self.headers["Authorization"] == f"Bearer {model.API_KEY}", 401, "wrong API key")
            require(request.body.get("model") == model.NAME, 404, "no such model")
            check_conversation(request.body.get("messages"))
            model.requests.append(request)
            answer = model.script(request)
            if isinstance(answer, HttpError):
                self.refuse(answer.status, answer.message)
            else:
                self.complete(request.body, message_for(request, answer))
        except ConnectionError:
            pass  # the client was killed, as tests do
        except Exception as error:
            model.violations.append(error)
            self.refuse(*(error.args if isinstance(error, Invalid) else (400, repr(error))))

    do_GET = do_POST

    def body(self):
        length = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionError("killed while it was sending")
        return json.loads(data)

    def complete(self, body, message):
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": body["model"]}
        reason = "tool_calls" if "tool_calls" in message else "stop"
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            whole = {**head, "object": "chat.completion", "choices": [choice], "usage": USAGE}
            self.respond(200, "application/json", json.dumps(whole))
            return
        chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas_of(message)]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        if body.get("stream_options", {}).get("include_usage"):
            chunks.append({"choices": [], "usage": USAGE})
        events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        self.respond(200, "text/event-stream", *(f"data: {event}\n\n" for event in [*events, "[DONE]"]))

    def refuse(self, status, message):
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        self.respond(status, "application/json", json.dumps({"error": error}))

    def respond(self, status, content_type, *pieces):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # past the default of 5, a connection waits a second or is reset


class LoopbackModel:
    NAME = "scripted"
    API_KEY = "loopback-model-key"

    def __init__(self, script):
        self.script = script
        self.requests = []
        self.violations = []

    def __enter__(self):
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.model = self
        self.base_url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations, self.violations
