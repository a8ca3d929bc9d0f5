"""A scripted model on loopback that speaks OpenAI's chat completions, streaming and not.

    with LoopbackModel(lambda request: "Hello") as model: ...  # model.base_url, model.API_KEY, model.NAME

The script gets each Request and returns text, a Call or an HttpError. It should choose by the conversation
and not by counting, because agents make side requests, such as for a title. A request that the real service
would refuse is refused here, and fails the test when the `with` ends.

Every answer has OpenAI's rate-limit headers. Past `model.requests_allowed` or `model.tokens_allowed` it is a
429, and past `model.window` tokens a 400; a client cannot know those limits, so they fail no test. ADMIN_KEY
and RESTRICTED_KEY are real kinds of key that may not call a model.
"""

import json
import math
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


BYTES_PER_TOKEN = 4


class BrokenOff(str):
    """Text whose stream ends cleanly before its last events, as when a proxy gives up."""


class Allowance:
    """So many in a period, which come back steadily."""

    def __init__(self, limit, seconds=60):
        self.limit, self._rate = limit, limit / seconds
        self._left, self._at = limit, time.monotonic()

    @property
    def left(self):
        now = time.monotonic()
        self._left, self._at = min(self.limit, self._left + (now - self._at) * self._rate), now
        return self._left

    def seconds_until(self, amount):
        return max(0, amount - self.left) / self._rate

    def take(self, amount):
        self._left -= amount


@dataclass
class Call:
    tool: str
    arguments: dict
    narration: str = ""


@dataclass
class HttpError:
    status: int
    message: str
    code: str | None = None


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
    more_headers = ()

    def do_POST(self):
        model = self.server.model
        try:
            require(self.command == "POST" and self.path == "/v1/chat/completions", 404, f"no {self.path}")
            request = Request(self.body())
            self.check_key(model)
            require(request.body.get("model") in model.names, 404, "no such model")
            check_conversation(request.body.get("messages"))
            if not (answer := self.past_a_limit(model, request)):
                model.requests.append(request)
                answer = model.script(request)
            if isinstance(answer, HttpError):
                self.refuse(answer.status, answer.message, answer.code)
            else:
                self.complete(request.body, message_for(request, answer))
        except ConnectionError:
            pass  # the client was killed, as tests do
        except Exception as error:
            model.violations.append(error)
            self.refuse(*(error.args if isinstance(error, Invalid) else (400, repr(error))))

    def do_GET(self):
        if self.path == "/api/ps":  # `doctor` asks whether this is Ollama
            self.respond(404, "text/plain", "")
        else:
            self.do_POST()

    def check_key(self, model):
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        lacks = "You have insufficient permissions for this operation. Missing scopes: model.request."
        require(key not in (model.ADMIN_KEY, model.RESTRICTED_KEY), 401, lacks)
        require(self.headers["Authorization"] == f"Bearer {model.API_KEY}", 401, "wrong API key")

    def past_a_limit(self, model, request):
        counted = [request.body["messages"], request.body.get("tools")]
        tokens = len(json.dumps(counted, ensure_ascii=False).encode(errors="replace")) // BYTES_PER_TOKEN
        costs = {"requests": (model.requests_allowed, 1), "tokens": (model.tokens_allowed, tokens)}
        with model.counting:
            wait, short_of = max((it.seconds_until(cost), name) for name, (it, cost) in costs.items())
            self.more_headers = [("retry-after", math.ceil(wait))] if wait else []
            for name, (allowed, cost) in costs.items():
                allowed.take(0 if wait else cost)
                self.more_headers += [
                    (f"x-ratelimit-limit-{name}", allowed.limit),
                    (f"x-ratelimit-remaining-{name}", int(allowed.left)),
                    (f"x-ratelimit-reset-{name}", f"{allowed.seconds_until(allowed.limit):.3f}s"),
                ]
        if wait:
            refusal = HttpError(429, f"Rate limit reached on {short_of} per min.", "rate_limit_exceeded")
        elif tokens > model.window:
            message = f"This model's maximum context length is {model.window} tokens, not {tokens}."
            refusal = HttpError(400, message, "context_length_exceeded")
        else:
            return None
        model.refusals.append(refusal.code)
        return refusal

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
        broken_off = isinstance(message["content"], BrokenOff)
        sent = events[: len(list(deltas_of(message)))] if broken_off else [*events, "[DONE]"]
        self.respond(200, "text/event-stream", *(f"data: {event}\n\n" for event in sent))

    def refuse(self, status, message, code=None):
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
        self.respond(status, "application/json", json.dumps({"error": error}))

    def respond(self, status, content_type, *pieces):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        for name, value in self.more_headers:
            self.send_header(name, str(value))
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # past the default of 5, a connection waits a second or is reset


class LoopbackModel:
    NAME = "scripted"
    names = (NAME,)  # that it serves
    API_KEY = "loopback-model-key"
    ADMIN_KEY = "loopback-admin-key"
    RESTRICTED_KEY = "loopback-read-only-key"

    def __init__(self, script):
        self.script = script
        self.requests = []
        self.violations = []
        self.refusals = []  # the codes of those for a limit
        self.window = 400_000
        self.requests_allowed, self.tokens_allowed = Allowance(5_000), Allowance(4_000_000)
        self.counting = threading.Lock()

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
