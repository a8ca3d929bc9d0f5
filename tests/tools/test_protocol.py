"""What the SDK's own client, in `test_tokens.py`, never sends."""

import httpx

from executors.tools.server import ToolServer


async def test_old_clients_are_served_and_bad_messages_get_their_error():
    server = ToolServer()
    access = server.admit()
    headers = {"Authorization": f"Bearer {access.token}"}
    async with httpx.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=60) as http:

        async def ask(method, params=None):
            message = {"jsonrpc": "2.0", "id": 0, "method": method, "params": params}
            return (await http.post(access.url, json=message)).json()

        for asked, given in (("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25")):
            assert (await ask("initialize", {"protocolVersion": asked}))["result"]["protocolVersion"] == given
        assert await ask("ping") == {"jsonrpc": "2.0", "id": 0, "result": {}}
        assert (await ask("prompts/list"))["error"]["code"] == -32601
        assert (await ask("tools/call", {"name": "report", "arguments": [1]}))["error"]["code"] == -32602
        assert (await ask("tools/call", {"name": "report"}))["result"]["isError"]
        noted = await http.post(access.url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        assert (noted.status_code, noted.content) == (202, b"")
        for body in (b"\xff", b"[" * 100_000, b"[]"):
            assert (await http.post(access.url, content=body)).status_code == 400
        assert (await http.get(access.url)).status_code == 405
    await server.close()
