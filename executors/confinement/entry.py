"""The first program inside a sandbox: hands the worker listening sockets, then becomes the agent.

A socket stays in the network namespace where it was made, so the worker can serve the sandbox's loopback with
no process left inside. This runs before every confined program, hence no imports but the interpreter's own.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys

BACKLOG = 128


def main() -> None:
    worker = _socket.socket(fileno=int(sys.argv[1]))
    ports, argv, environment = marshal.loads(b"".join(iter(lambda: worker.recv(65_536), b"")))
    listeners = [_socket.socket() for _ in ports]
    for listener, port in zip(listeners, ports, strict=True):
        listener.bind(("127.0.0.1", port))
        listener.listen(BACKLOG)
    descriptors = b"".join(listener.fileno().to_bytes(4, sys.byteorder) for listener in listeners)
    worker.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    worker.close()
    for number in (
        _signal.SIGPIPE,
        _signal.SIGXFSZ,
    ):  # Python ignores these, and the agent would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    posix.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "threadwork", *argv], environment)


if __name__ == "__main__":
    main()
