"""Real git repositories, served by `git http-backend` to those who have a token."""

import asyncio
import base64
import os
import re
import subprocess

from aiohttp import web

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_{key}": "alice" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")},
}


def git(repo, *arguments, given="", **variables):
    command = ["git", f"--git-dir={repo.path}", *arguments]
    return subprocess.run(
        command, env=ENVIRONMENT | variables, input=given, capture_output=True, text=True, check=True
    ).stdout.strip()


def create(repo, directory):
    """Give a repository a real history, of one empty commit."""
    repo.path = directory / f"{repo.name}.git"
    repo.path.mkdir(parents=True)
    git(repo, "init", "--bare", "--initial-branch=main")
    repo.heads["main"] = git(repo, "commit-tree", "-m", "Begin", git(repo, "mktree"))
    git(repo, "update-ref", "refs/heads/main", repo.heads["main"])


def fork(world, repo, owner, directory):
    copy = world.add_repo(f"{owner.login}/{repo.name.partition('/')[2]}", private=repo.private)
    copy.parent, copy.permissions = repo, {owner.login: "admin"}
    create(copy, directory)
    git(copy, "fetch", str(repo.path), "+main:main")
    copy.heads["main"] = repo.heads["main"]
    return copy


def commit(world, repo, branch, files, message="Change"):
    """A person pushes these files, to a branch that starts from main if it is new."""
    parent, index = repo.heads.get(branch, repo.heads["main"]), {"GIT_INDEX_FILE": str(repo.path / "index")}
    git(repo, "read-tree", parent, **index)
    for path, text in files.items():
        blob = git(repo, "hash-object", "-w", "--stdin", given=text)
        git(repo, "update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", **index)
    made = git(repo, "commit-tree", "-p", parent, "-m", message, git(repo, "write-tree", **index))
    git(repo, "update-ref", f"refs/heads/{branch}", made)
    world.move_head(repo, branch, made)
    return made


def show_head(pull):
    """A repository has each of its pull requests' commits, a fork's too, under `refs/pull`."""
    source = pull.fork or pull.repo
    if source.path and git(source, "for-each-ref", f"refs/heads/{pull.branch}"):
        git(pull.repo, "fetch", str(source.path), f"+refs/heads/{pull.branch}:refs/pull/{pull.number}/head")


def changed_files(pull):
    """From where the branch left its base. A binary file has no patch."""
    repo, span, files = pull.repo, f"{pull.base}...refs/pull/{pull.number}/head", []
    for row in git(repo, "diff", "--no-renames", "--numstat", span).splitlines() if repo.path else ():
        added, removed, path = row.split("\t")
        header, mark, hunks = git(repo, "diff", span, "--", path).partition("\n@@")
        file = {"filename": path, "status": "added" if "\nnew file" in header else "modified"}
        file |= {"additions": int(added.strip("-") or 0), "deletions": int(removed.strip("-") or 0)}
        files.append(file | ({"patch": f"@@{hunks}"} if mark else {}))
    return files


def _may_push(world, repo, holder, body):
    """To a fork, only a user may, and only to a branch whose pull request allows edits by maintainers."""
    if repo.parent is None:
        return True
    pulls = (it for it in repo.parent.issues.values() if it.fork is repo and it.maintainers_may_edit)
    refs = {ref.decode() for ref in re.findall(rb"[0-9a-f]{40} [0-9a-f]{40} (refs/[^\0\s]+)", body)}
    return holder is world.bot and refs <= {f"refs/heads/{it.branch}" for it in pulls}


async def serve(world, request):
    repo = world.repos[f"{request.match_info['owner']}/{request.match_info['name']}".lower()]
    credentials = base64.b64decode(request.headers.get("Authorization", " ").split(" ")[1]).decode()
    if (holder := world.holder_of(credentials.partition(":")[2])) is None:
        return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
    if request.path.endswith("/git-receive-pack") and not _may_push(
        world, repo, holder, await request.read()
    ):
        return web.Response(status=403, text="Permission denied")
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
        for line in git(
            repo, "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads"
        ).splitlines():
            branch, sha = line.split()
            if repo.heads.get(branch) != sha:
                world.move_head(repo, branch, sha)
    headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body)
