"""Free ports that no other pytest process is given."""

import socket
from functools import cache
from itertools import cycle

# Below the ephemeral range, so that no outgoing connection takes a port before its server has started.
FIRST_PORT, LAST_PORT, BLOCK = 20_000, 32_000, 250


@cache
def _block():
    """A UDP socket on a block's first port reserves the block until this process ends."""
    for first in range(FIRST_PORT, LAST_PORT, BLOCK):
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(("127.0.0.1", first))
        except OSError:
            claim.close()
        else:
            return claim, cycle(range(first, first + BLOCK))
    raise RuntimeError("Every block of test ports is taken.")


def free_port():
    _, ports = _block()
    for _ in range(BLOCK):
        port = next(ports)
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise RuntimeError("Every port of this process's block is in use.")
