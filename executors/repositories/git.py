"""Runs git as one of a Ticket's trees, so that a stop or the worker's death ends it too."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from executors.confinement.sandbox import Sandbox
from executors.directory import TicketDirectory
from executors.trees import Launch, Trees
from schemas.masking import Masker

MAX_OUTPUT_BYTES = 128 * 2**20  # the largest is the pack of one push

# Of the worker's `GIT_` variables, only these: the rest can point git at another repository.
_CONNECTION = ("GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


class GitFailed(Exception):
    """The message is what git said, with no credentials in it."""


class Git:
    def __init__(self, trees: Trees, directory: TicketDirectory) -> None:
        self._trees, self._directory = trees, directory

    async def local(self, repository: Path, *arguments: str, stdin: bytes = b"") -> str:
        """In a repository that no agent has touched."""
        return await self._own(repository, arguments, _plain(), stdin)

    async def remote(self, repository: Path, url: str, authorization: str | None, *arguments: str) -> str:
        """Likewise, with the worker's own git config, SSH keys and proxy."""
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_CONNECTION)
        }
        config = {
            "core.hooksPath": os.devnull,
            "gc.autoDetach": "false",
            "gc.pruneExpire": "never",  # checkouts borrow objects that the remote may have dropped since
        }
        if authorization:
            # An LFS server gives each transfer a header of its own, and refuses a request that has two.
            batches = f"{url.removesuffix('/').removesuffix('.git')}.git/info/lfs/objects/batch"
            config |= {
                f"http.{batches if 'lfs' in arguments else url}.extraHeader": f"Authorization: {authorization}",
                f"http.{url}.followRedirects": "false",  # the header would follow them to any host
                "credential.helper": "",
            }
        # In variables, since command lines are public and files last.
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(config))}
        for number, (key, value) in enumerate(config.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        try:
            return await self._own(repository, arguments, environment)
        except GitFailed as failure:
            raise GitFailed(Masker((authorization or "").split()[-1:])(str(failure))) from None

    async def among_agents_files(self, sandbox: Sandbox | None, script: str, stdin: bytes) -> bytes:
        environment = _plain() | {"GIT_LFS_SKIP_SMUDGE": "1"}  # large files are fetched apart, with a login
        launch = Launch(("/bin/sh", "-ec", script), "PATH", self._directory, environment, sandbox=sandbox)
        return await self._run(launch, stdin)

    async def _own(
        self, repository: Path, arguments: Sequence[str], environment: Mapping[str, str], stdin: bytes = b""
    ) -> str:
        if not (program := shutil.which("git")):
            raise GitFailed("git is not installed on the worker.")
        launch = Launch((program, *arguments), "PATH", self._directory, environment, cwd=repository)
        return (await self._run(launch, stdin)).decode(errors="replace").strip()

    async def _run(self, launch: Launch, stdin: bytes) -> bytes:
        tree = await self._trees.start(launch)
        output = bytearray()
        try:
            tree.stdin.write(stdin)
            tree.stdin.close()
            while chunk := await tree.stdout.read(MAX_OUTPUT_BYTES):
                output += chunk
                if len(output) > MAX_OUTPUT_BYTES:
                    raise GitFailed(
                        f"The commits, or one large file, hold more than {MAX_OUTPUT_BYTES >> 20} MiB."
                    )
            await tree.wait()
        finally:
            await tree.kill()
        if not tree.succeeded:
            raise GitFailed(tree.last_words().strip() or f"git {tree.how_it_ended()}.")
        return bytes(output)


def _plain() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
