"""A scripted ACP agent: `command: [python, -S, scripted_acp.py]`, which is `COMMAND` below.

It obeys the Inputs that carry authority. Steps are separated by `;` or a new line, and the reply has one line
for each step that answers. Paths are relative to the Ticket's working directory, or absolute.

    say TEXT          answers TEXT
    session           answers "session ID"
    turns             answers "turn N": how many prompts this agent session has had, across processes
    origin            answers how this process came by the session: "new", "resumed" or "loaded"
    pid               answers its process id
    prompt            answers the whole prompt
    env NAME          answers the variable's value, or "unset"
    long N            answers N numbered lines
    read PATH         answers the file's text
    write PATH TEXT   writes a file
    touch PATH        appends its pid to PATH: shows that a turn got this far, and how often
    wait PATH         hangs until PATH exists
    pause PATH        the same, with no tool call to show for it
    spawn PATH        starts a child and a double-forked daemon; PATH gets their pids and its own, at once
    narrate TEXT      sends TEXT at once, as between tool calls
    tool TITLE        makes a tool call
    steps N           runs N commands, each announced and then completed with its output
    plan TEXT         announces a plan whose running step is TEXT
    permission        asks for one, and answers "allowed", or nothing if refused; `permission KIND TITLE`
                      names the action. A cancellation ends the turn, and "Allow once" then asks again.
                      The file `preview`, if there is one, goes along as a diff
    usage             reports 100 tokens in and 20 out, and a session cost of 0.25 USD for each turn so far
    stop REASON       ends the turn with this stop reason
    error TEXT        fails the prompt with a JSON-RPC error
    fill              makes this agent session refuse every later prompt as too long
    crash             exits with status 3
    silent            answers nothing
    sh COMMAND        runs it; answers only a failure
    upon WORD PATH    later, when an Input that is only context has WORD, does the steps that are in PATH
    call TOOL JSON    calls one of Threadwork's tools over MCP; answers only a refusal, as "refused: TEXT"
    echo TOOL JSON    the same, and answers the result too. In JSON write `;` as \\u003b, as `call()` below
                      does; the string "$input" stands for the id of the Input that holds the step
    tools             answers the tools' names
    token             answers the MCP server's URL and this process's Authorization header

Any other step answers "heard: STEP", and an Input that is only context answers "context: TEXT". A turn with
Threadwork's note of a cut-off or retry begins its reply with "[resumed]"; one with a recap, with "[recap]".

Options: `--load` offers session/load in place of session/resume, `--forgetful` offers neither,
`--no-mcp` takes no MCP server over HTTP, `--mute-when-full` has `fill` end turns with `max_tokens`,
`--list-tools` fetches the tools with each session, as real agents do,
`--login PATH` refuses sessions until PATH exists in its HOME, and `--log PATH` appends each prompt to PATH as
a JSON line with `session`, `pid` and `prompt`. Sessions are kept in `$HOME/sessions/ID.json`.
"""

import json
import os
import re
import sys
import time

COMMAND = [sys.executable, "-S", os.path.abspath(__file__)]

INPUT = re.compile(r"^<(input-\w+) (\{.*?\})>\n(.*?)\n</\1>$", re.MULTILINE | re.DOTALL)


class Refusal(Exception):
    """Takes a JSON-RPC code and a message."""


def call(tool, *, echo=False, **arguments):
    """For tests: the step that calls this tool."""
    return f"{'echo' if echo else 'call'} {tool} {json.dumps(arguments)}".replace(";", "\\u003b")


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def write(path, text, mode="w"):
    with open(path, mode) as file:
        file.write(text)


def read(path):
    with open(path) as file:
        return file.read()


def spawn(path):
    child = os.posix_spawnp("sleep", ["sleep", "600"], os.environ)
    if (middle := os.fork()) == 0:
        daemon = os.posix_spawnp("sleep", ["sleep", "600"], os.environ, setsid=True)
        write(f"{path}.part", f"{os.getppid()}\n{child}\n{daemon}\n")
        os._exit(0)
    os.waitpid(middle, 0)
    os.rename(f"{path}.part", path)


class Mcp:
    def __init__(self, server):
        self.url = server["url"]
        self.headers = {header["name"]: header["value"] for header in server["headers"]}
        self.version = None

    def request(self, method, **params):
        if self.version is None:
            client = {"name": "scripted", "version": "1"}
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
            self.version = self.post(id=0, method="initialize", params=hello)["protocolVersion"]
            self.post(method="notifications/initialized")
        return self.post(id=1, method=method, params=params)

    def post(self, **message):
        from http.client import HTTPConnection  # slow to import, and most turns call no tool

        _, _, host, path = self.url.split("/", 3)
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        headers |= {"MCP-Protocol-Version": self.version} if self.version else {}
        connection = HTTPConnection(host)
        connection.request(
            "POST", f"/{path}", json.dumps({"jsonrpc": "2.0", **message}), headers | self.headers
        )
        body = connection.getresponse().read()
        connection.close()
        return json.loads(body)["result"] if "id" in message else None


class Session:
    def __init__(self, session_id, origin, servers):
        self.id, self.origin = session_id, origin
        self.mcp = Mcp(servers[0]) if servers else None
        self.input_id = None
        self.path = os.path.expanduser(f"~/sessions/{session_id}.json")
        if origin == "new":
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            write(self.path, "[]")
        elif not os.path.exists(self.path):
            raise Refusal(-32002, "Session not found")
        self.prompts = json.loads(read(self.path))
        self.result = {}
        if origin == "loaded":
            for number in range(len(self.prompts)):
                self.speak(f"replayed answer {number}")
                self.tool("replayed tool")

    def update(self, kind, /, **fields):
        params = {"sessionId": self.id, "update": {"sessionUpdate": kind, **fields}}
        send(method="session/update", params=params)

    def speak(self, text):
        for chunk in filter(None, (text[:3], text[3:])):
            self.update("agent_message_chunk", content={"type": "text", "text": chunk})

    def tool(self, title):
        self.update("tool_call", toolCallId=os.urandom(4).hex(), title=title)

    def permitted(self, action):
        kind, title = action.split(" ", 1)
        write(f"{self.path}.action", action)
        kinds = ("allow_always", "allow_once", "reject_once")
        params = {
            "sessionId": self.id,
            "toolCall": {"toolCallId": os.urandom(4).hex(), "kind": kind, "title": title},
            "options": [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds],
        }
        if os.path.exists("preview"):
            params["toolCall"]["content"] = [{"type": "diff", "path": "a.txt", "newText": read("preview")}]
        send(id="permission", method="session/request_permission", params=params)
        while (answer := json.loads(sys.stdin.readline())).get("method") == "session/cancel":
            self.result["stopReason"] = "cancelled"
        return answer["result"]["outcome"].get("optionId") == "allow_once"

    def prompt(self, text):
        if os.path.exists(f"{self.path}.full"):
            if "--mute-when-full" in sys.argv:
                return {"stopReason": "max_tokens"}
            raise Refusal(-32603, "Internal error: Prompt is too long")
        self.prompts.append(text)
        write(f"{self.path}.part", json.dumps(self.prompts))
        os.rename(f"{self.path}.part", self.path)
        if log := option("--log"):
            write(log, json.dumps({"session": self.id, "pid": os.getpid(), "prompt": text}) + "\n", "a")
        self.update("agent_thought_chunk", content={"type": "text", "text": "Thinking."})
        self.result = {"stopReason": "end_turn"}
        notes, lines = ["[recap]"] if "\n<recap-" in text else [], []
        for _, header, body in INPUT.findall(text):
            about = json.loads(header)
            if about["kind"] == "resume":
                notes.append("[resumed]")
            elif not about["authority"] and (steps := self.reflex(body)):
                lines += [self.step(step) for step in steps]
            elif not about["authority"]:
                lines.append(f"context: {body}")
            else:
                self.input_id = about["id"]
                lines += [self.step(step.strip()) for step in re.split(r"[;\n]", body) if step.strip()]
        self.speak("\n".join(filter(None, notes + lines)))
        return self.result

    def reflex(self, text):
        rules = re.findall(r"\bupon (\S+) ([^;\s]+)", "\n".join(self.prompts))
        return next((read(path).splitlines() for word, path in rules if word in text), None)

    def step(self, step):
        if self.result.get("stopReason") == "cancelled":
            return None
        match step.split(" ", 1):
            case ["say", text]:
                return text
            case ["session"]:
                return f"session {self.id}"
            case ["turns"]:
                return f"turn {len(self.prompts)}"
            case ["origin"]:
                return self.origin
            case ["pid"]:
                return str(os.getpid())
            case ["prompt"]:
                return self.prompts[-1]
            case ["env", name]:
                return os.environ.get(name, "unset")
            case ["long", count]:
                return "\n".join(f"line {number + 1}" for number in range(int(count)))
            case ["read", path]:
                return read(path)
            case ["write", rest]:
                write(*rest.split(" ", 1))
            case ["touch", path]:
                write(path, f"{os.getpid()}\n", "a")
            case ["wait", path]:
                self.tool("Waiting")
                self.step(f"pause {path}")
            case ["pause", path]:
                while not os.path.exists(path):
                    time.sleep(0.02)
            case ["spawn", path]:
                spawn(path)
            case ["narrate", text]:
                self.speak(text)
            case ["tool", title]:
                self.tool(title)
            case ["steps", count]:
                for number in map(str, range(int(count))):
                    self.update(
                        "tool_call",
                        toolCallId=number,
                        title="Run",
                        kind="execute",
                        rawInput={"command": f"echo {number}"},
                    )
                    self.update("tool_call_update", toolCallId=number, status="completed", rawOutput=number)
            case ["plan", text]:
                steps = (("Look", "completed"), (text, "in_progress"))
                self.update(
                    "plan", entries=[{"content": c, "priority": "high", "status": s} for c, s in steps]
                )
            case ["permission", *action]:
                return "allowed" if self.permitted("".join(action) or "edit Edit a file") else None
            case ["Allow", _]:
                return self.step(f"permission {read(f'{self.path}.action')}")
            case ["usage"]:
                cost = {"amount": 0.25 * len(self.prompts), "currency": "USD"}
                self.update("usage_update", used=120, size=1000, cost=cost)
                self.result["usage"] = {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}
            case ["stop", reason]:
                self.result["stopReason"] = reason
            case ["error", text]:
                raise Refusal(-32603, text)
            case ["fill"]:
                write(f"{self.path}.full", "")
            case ["crash"]:
                print("scripted crash", file=sys.stderr)
                sys.exit(3)
            case ["call" | "echo" as verb, rest]:
                name, _, arguments = rest.replace('"$input"', json.dumps(self.input_id)).partition(" ")
                result = self.mcp.request("tools/call", name=name, arguments=json.loads(arguments or "{}"))
                text = result["content"][0]["text"]
                return f"refused: {text}" if result.get("isError") else text if verb == "echo" else None
            case ["tools"]:
                return " ".join(tool["name"] for tool in self.mcp.request("tools/list")["tools"])
            case ["token"]:
                return f"{self.mcp.url} {self.mcp.headers['Authorization']}"
            case ["sh", command]:
                return f"failed: {command}" if os.system(f"({command}) </dev/null >&2") else None
            case ["silent"] | ["upon", _]:
                pass
            case _:
                return f"heard: {step}"
        return None


def handle(sessions, method, params):
    loads = "--load" in sys.argv
    resumes = not loads and "--forgetful" not in sys.argv
    if method == "initialize":
        offers = {"loadSession": loads, "sessionCapabilities": {"resume": {}} if resumes else {}}
        offers["mcpCapabilities"] = {"http": "--no-mcp" not in sys.argv}
        login = {"id": "login", "name": "Log in", "description": "Run `scripted login`"}
        return {"protocolVersion": 1, "agentCapabilities": offers, "authMethods": [login]}
    if (login := option("--login")) and not os.path.exists(os.path.expanduser(f"~/{login}")):
        raise Refusal(-32000, "Authentication required")
    if method == "session/prompt":
        return sessions[params["sessionId"]].prompt("".join(block["text"] for block in params["prompt"]))
    if method == "session/set_mode":
        if params["modeId"] != "default":
            raise Refusal(-32602, "Unknown mode")
        return {}
    if method == "session/new":
        session = Session(os.urandom(6).hex(), "new", params["mcpServers"])
    elif (method == "session/resume" and resumes) or (method == "session/load" and loads):
        session = Session(params["sessionId"], "loaded" if loads else "resumed", params.get("mcpServers"))
    else:
        raise Refusal(-32601, "Method not found")
    if not os.path.samefile(params["cwd"], "."):
        raise Refusal(-32602, "cwd is not the directory of this process")
    sessions[session.id] = session
    if "--list-tools" in sys.argv:
        session.step("tools")
    return {"sessionId": session.id} if session.origin == "new" else {}


def main():
    sessions = {}
    while line := sys.stdin.readline():
        request = json.loads(line)
        if "id" in request:
            try:
                send(id=request["id"], result=handle(sessions, request["method"], request["params"]))
            except Refusal as refusal:
                send(id=request["id"], error={"code": refusal.args[0], "message": refusal.args[1]})


if __name__ == "__main__":
    main()
