"""A scripted model on loopback that speaks the Gemini API's generateContent, streaming and not.

Scripts are those of model.py. As in Google's SDKs, `base_url` has no version. Any Gemini model's name is taken.
"""

import json
import re
from dataclasses import dataclass

from tests.loopback import anthropic
from tests.loopback.model import HttpError, LoopbackModel, require

HOST = "generativelanguage.googleapis.com"
# Cached tokens are among the prompt's, and thoughts are not among the candidates'.
USAGE = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 40,
    "candidatesTokenCount": 15,
    "thoughtsTokenCount": 5,
    "totalTokenCount": 120,
}
STATUSES = {404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}
PATH = re.compile(r"/v1beta/models/(gemini-[\w.-]+):(generateContent|streamGenerateContent|countTokens)")


@dataclass
class Request:
    body: dict

    @property
    def tools(self):
        groups = self.body.get("tools", ())
        return {tool["name"]: tool for group in groups for tool in group.get("functionDeclarations", ())}

    def texts(self, role):
        if role == "tool":
            parts = (part for content in self.body["contents"] for part in content["parts"])
            return [json.dumps(p["functionResponse"]["response"]) for p in parts if "functionResponse" in p]
        own = [c for c in self.body["contents"] if c["role"] == {"assistant": "model"}.get(role, role)]
        return ["".join(part.get("text", "") for part in content["parts"]) for content in own]


def check_conversation(contents):
    require(isinstance(contents, list) and contents, 400, "contents is not specified")
    unanswered = 0
    for content in contents:
        require(content.get("role") in ("user", "model"), 400, "Please use a valid role: user, model.")
        answers = sum("functionResponse" in part for part in content["parts"])
        require(answers == unanswered, 400, "each function call needs its response in the next turn")
        unanswered = sum("functionCall" in part for part in content["parts"])
    require(not unanswered, 400, "a function call has no response")


def response_for(request, answer):
    if isinstance(answer, str):
        parts = [{"text": answer}]
    else:
        require(answer.tool in request.tools, 400, f"{answer.tool} is not in {list(request.tools)}")
        parts = [{"functionCall": {"name": answer.tool, "args": answer.arguments}}]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    return json.dumps({"candidates": [candidate], "usageMetadata": USAGE})


class Handler(anthropic.Handler):
    def serve(self, model, path):
        require(self.command == "POST" and (match := PATH.fullmatch(path)), 404, f"no {self.path}")
        request = Request(self.body() | {"model": match[1]})
        require(self.headers["X-Goog-Api-Key"] == model.API_KEY, 400, "API key not valid.")
        if match[2] == "countTokens":
            return self.respond(200, "application/json", json.dumps({"totalTokens": 100}))
        check_conversation(request.body.get("contents"))
        model.requests.append(request)
        answer = model.script(request)
        if isinstance(answer, HttpError):
            return self.refuse(answer.status, answer.message)
        if match[2] == "generateContent":
            return self.respond(200, "application/json", response_for(request, answer))
        return self.respond(200, "text/event-stream", f"data: {response_for(request, answer)}\r\n\r\n")

    def refuse(self, status, message):
        error = {"code": status, "message": message, "status": STATUSES.get(status, "INVALID_ARGUMENT")}
        self.respond(status, "application/json", json.dumps({"error": error}))


class LoopbackGemini(LoopbackModel):
    def __enter__(self):
        super().__enter__()
        self._server.RequestHandlerClass = Handler
        self.base_url = self.base_url.removesuffix("/v1")
        return self
