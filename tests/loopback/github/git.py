"""Real git repositories, served by `git http-backend` to those who have a token."""

import asyncio
import base64
import os
import subprocess

from aiohttp import web

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_{key}": "alice" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")},
}


def git(repo, *arguments):
    command = ["git", f"--git-dir={repo.path}", *arguments]
    return subprocess.run(
        command, env=ENVIRONMENT, input="", capture_output=True, text=True, check=True
    ).stdout.strip()


def create(repo, directory):
    """Give a repository a real history, of one empty commit."""
    repo.path = directory / f"{repo.name}.git"
    repo.path.mkdir(parents=True)
    git(repo, "init", "--bare", "--initial-branch=main")
    repo.heads["main"] = git(repo, "commit-tree", "-m", "Begin", git(repo, "mktree"))
    git(repo, "update-ref", "refs/heads/main", repo.heads["main"])


async def serve(world, request):
    repo = world.repos[f"{request.match_info['owner']}/{request.match_info['name']}".lower()]
    credentials = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1]).decode()
    if world.holder_of(credentials.partition(":")[2]) is None:
        return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
    variables = {
        "GIT_PROJECT_ROOT": str(repo.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": "/" + request.match_info["rest"],
        "QUERY_STRING": request.query_string,
        "REQUEST_METHOD": request.method,
        "CONTENT_TYPE": request.content_type,
        "REMOTE_USER": "token",
    }
    backend = await asyncio.create_subprocess_exec(
        "git", "http-backend", env=ENVIRONMENT | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    head, _, body = (await backend.communicate(await request.read()))[0].partition(b"\r\n\r\n")
    if request.path.endswith("/git-receive-pack"):
        for line in git(repo, "for-each-ref", "--format=%(refname:short) %(objectname)").splitlines():
            branch, sha = line.split()
            if repo.heads.get(branch) != sha:
                world.move_head(repo, branch, sha)
    headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body)
