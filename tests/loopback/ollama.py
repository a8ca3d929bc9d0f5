"""Where Ollama's OpenAI-compatible server differs from OpenAI's, as seen with Ollama 0.24.0.

It takes any key, has no rate limit, and drops what does not fit its window without an error.
"""

import json

from tests.loopback import model
from tests.loopback.model import HttpError, LoopbackModel


class Handler(model.Handler):
    def do_POST(self):
        if self.path == "/v1/chat/completions":
            return super().do_POST()
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (self.command, self.path) != ("GET", "/api/ps"):
            return self.respond(404, "text/plain", "404 page not found")
        loaded = {"name": f"{self.server.model.NAME}:latest", "context_length": self.server.model.window}
        return self.respond(200, "application/json", json.dumps({"models": [loaded]}))

    do_GET = do_POST

    def check_key(self, model):
        pass

    def past_a_limit(self, model, request):
        if request.tools and not model.calls_tools:
            return HttpError(400, f"{model.NAME}:latest does not support tools")
        return None


class LoopbackOllama(LoopbackModel):
    def __enter__(self):
        super().__enter__()
        self._server.RequestHandlerClass = Handler
        self.calls_tools, self.window = True, 4_096
        return self
