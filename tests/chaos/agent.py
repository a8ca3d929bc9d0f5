"""An ACP agent with no memory, so that it can make up for nothing that Threadwork loses or repeats.

For each Input with authority, "m7 2", it works for that many seconds and answers "done:m7". "m7 hold" works
until the file m7 is in the folder that its argument names. Work leaves a daemon behind, named after its token.
"m7 long" answers at great length, and "m7 ask" only with permission. An attached file is read as an Input is.
"""

import json
import os
import re
import sys
import time

COMMAND = [sys.executable, "-S", os.path.abspath(__file__)]
BLOCK = re.compile(r"^<(([a-z]+)-\w+)(?: (\{.*?\}))?>\n(.*?)\n</\1>$", re.MULTILINE | re.DOTALL)
ORDER = re.compile(r"\b(m\d+) (hold|long|ask|[\d.]+)")
LONG_LINES = 450  # of 100 characters, which is more than Discord takes as posts


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def is_allowed(session, token):
    call = {"toolCallId": token, "title": f"{token} ask", "kind": "execute", "rawInput": {"token": token}}
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": session, "toolCall": call, "options": options}
    send(id=token, method="session/request_permission", params=params)
    answer = next(it for it in map(json.loads, sys.stdin) if it.get("id") == token)
    return answer["result"]["outcome"].get("optionId") == "allow_once"


def work(session, token, how):
    if how == "ask":
        return f"done:{token}" if is_allowed(session, token) else ""
    if how == "long":
        return "\n".join(
            [*(f"\nline:{token}:{n} ".ljust(99, "x") for n in range(LONG_LINES)), f"done:{token}"]
        )
    if how != "0":
        os.posix_spawnp("sleep", [token, "3600"], os.environ, setsid=True)
    if how != "hold":
        time.sleep(float(how))
    while how == "hold" and not os.path.exists(os.path.join(sys.argv[1], token)):
        time.sleep(0.1)
    return f"done:{token}"


def results(session, prompt):
    trusted, action, orders = set(), None, []
    begun = "had begun it" in prompt  # with permission, in a turn that was cut off
    for _, kind, header, text in BLOCK.findall(prompt):
        about = json.loads(header or "{}")
        if kind == "input" and about["authority"]:
            trusted.add(about["id"])
        elif kind == "attachment" and about["of"] in trusted:
            if not text.startswith("Saved as "):
                yield f"unread:{about['name']} {text}"
                continue
            with open(text.removeprefix("Saved as ")) as file:
                text = file.read()
        else:
            if kind == "action" and (begun or "It has been allowed" in prompt):
                action = ORDER.search(text)
            continue
        if order := ORDER.search(text):
            orders.append(order.groups())
    if action and action.groups() not in orders:  # it has asked about that, and now tries again
        orders.insert(0, action.groups())
    done = action.groups() if action and begun else None
    yield from (f"done:{order[0]}" if order == done else work(session, *order) for order in orders)


def prompt(params):
    session, text = params["sessionId"], "".join(block.get("text", "") for block in params["prompt"])
    if answer := " ".join(filter(None, results(session, text))):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": answer}}
        send(method="session/update", params={"sessionId": session, "update": update})
    return {"stopReason": "end_turn"}


HANDLERS = {
    "initialize": lambda _: {
        "protocolVersion": 1,
        "agentCapabilities": {"sessionCapabilities": {"resume": {}}},
    },
    "session/new": lambda _: {"sessionId": os.urandom(6).hex()},
    "session/resume": lambda _: {},
    "session/prompt": prompt,
}

if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            send(id=request["id"], result=HANDLERS[request["method"]](request["params"]))
