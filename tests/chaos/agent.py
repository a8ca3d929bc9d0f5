"""An ACP agent with no memory, so that it can make up for nothing that Threadwork loses or repeats.

For each Input with authority, "m7 2", it works for that many seconds and answers "done:m7". "m7 hold" works
until the file m7 is in the folder that its argument names. Work leaves a daemon behind, named after its token.
"""

import json
import os
import re
import sys
import time

COMMAND = [sys.executable, "-S", os.path.abspath(__file__)]
INPUT = re.compile(r"^<(input-\w+) (\{.*?\})>\n(.*?)\n</\1>$", re.MULTILINE | re.DOTALL)
ORDER = re.compile(r"\b(m\d+) (hold|[\d.]+)")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def work(token, how):
    if how != "0":
        os.posix_spawnp("sleep", [token, "3600"], os.environ, setsid=True)
    if how != "hold":
        time.sleep(float(how))
    while how == "hold" and not os.path.exists(os.path.join(sys.argv[1], token)):
        time.sleep(0.1)
    return f"done:{token}"


def prompt(params):
    inputs = INPUT.findall("".join(block["text"] for block in params["prompt"]))
    orders = [ORDER.search(text) for _, about, text in inputs if json.loads(about)["authority"]]
    if answer := " ".join(work(*order.groups()) for order in orders if order):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": answer}}
        send(method="session/update", params={"sessionId": params["sessionId"], "update": update})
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
