"""A scripted model on loopback that speaks OpenAI's Responses API, streaming over HTTP, as Codex uses it.

Scripts are those of model.py. A tool in a namespace is named `NAMESPACE.TOOL`, and a custom tool's arguments are
its text. Any model's name is taken.
"""

import json
import uuid
from dataclasses import dataclass

from tests.loopback import anthropic, model
from tests.loopback.model import HttpError, LoopbackModel, require

# Cached tokens are among the input's, and reasoning is among the output's.
USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 40},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 5},
    "total_tokens": 120,
}


@dataclass
class Request:
    body: dict

    @property
    def tools(self):
        found = {}
        for holder in (self.body, *self.body["input"]):
            for tool in holder.get("tools") or ():
                if tool["type"] == "namespace":
                    found |= {f"{tool['name']}.{inner['name']}": inner for inner in tool["tools"]}
                else:
                    found[tool.get("name", tool["type"])] = tool
        return found

    def texts(self, role):
        if role == "tool":
            return [anthropic.text_of(item.get("output")) for item in self.items("_output")]
        return [anthropic.text_of(item["content"]) for item in self.items("message") if item["role"] == role]

    def items(self, suffix):
        return [item for item in self.body["input"] if item.get("type", "message").endswith(suffix)]


def item_for(request, answer):
    own_id = uuid.uuid4().hex
    if isinstance(answer, str):
        content = [{"type": "output_text", "text": answer, "annotations": []}]
        return {"type": "message", "id": f"msg_{own_id}", "role": "assistant", "content": content}
    require(answer.tool in request.tools, 400, f"{answer.tool} is not in {list(request.tools)}")
    namespace, _, name = answer.tool.rpartition(".")
    call = {"call_id": f"call_{own_id}", "name": name} | ({"namespace": namespace} if namespace else {})
    if request.tools[answer.tool]["type"] == "custom":
        return call | {"type": "custom_tool_call", "id": f"ctc_{own_id}", "input": answer.arguments}
    return call | {"type": "function_call", "id": f"fc_{own_id}", "arguments": json.dumps(answer.arguments)}


def events_of(item):
    response, place = {"id": f"resp_{uuid.uuid4().hex}"}, {"output_index": 0}
    yield "created", {"response": response | {"status": "in_progress"}}
    yield "output_item.added", place | {"item": item | ({"content": []} if "content" in item else {})}
    for part in item.get("content", ()):
        yield "output_text.delta", place | {"item_id": item["id"], "content_index": 0, "delta": part["text"]}
    yield "output_item.done", place | {"item": item}
    yield "completed", {"response": response | {"status": "completed", "output": [item], "usage": USAGE}}


class Handler(anthropic.Handler):
    def serve(self, model, path):
        require(path == "/v1/responses", 404, f"no {self.path}")
        require(self.headers["Authorization"] == f"Bearer {model.API_KEY}", 401, "wrong API key")
        if self.headers["Upgrade"]:
            self.protocol_version = "HTTP/1.1"  # as a WebSocket's client requires
            return self.refuse(426, "There is no WebSocket here; use HTTP.")
        request = Request(self.body())
        calls, outputs = ({item["call_id"] for item in request.items(end)} for end in ("_call", "_output"))
        require(calls == outputs, 400, "No tool output found for a function call.")
        model.requests.append(request)
        answer = model.script(request)
        if isinstance(answer, HttpError):
            return self.refuse(answer.status, answer.message)
        events = [
            f"event: response.{name}\ndata: {json.dumps({'type': f'response.{name}', **data})}\n\n"
            for name, data in events_of(item_for(request, answer))
        ]
        return self.respond(200, "text/event-stream", *events)

    refuse = model.Handler.refuse


class LoopbackResponses(LoopbackModel):
    def __enter__(self):
        super().__enter__()
        self._server.RequestHandlerClass = Handler
        return self
