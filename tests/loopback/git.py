"""A git remote: a bare repository, served by git's own HTTP backend behind one token, with Git LFS."""

import hashlib
import json
import os
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


class LoopbackGit:
    """Starts with `main`, whose one commit has `file`. `path` works as a URL that needs no token."""

    TOKEN = "ghs_loopback_token"
    AUTHORIZATION = "Basic " + b64encode(f"x-access-token:{TOKEN}".encode()).decode()

    def __init__(self, folder, name="web", *, empty=False):
        self.path = folder / f"{name}.git"
        self.path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "-b", "main")
        self.large = {}  # by oid
        if not empty:
            self.commit("main", "one")

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.root, self._server.large = self.path.parent, self.large
        self.url = f"http://127.0.0.1:{self._server.server_port}/{self.path.name}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def git(self, *arguments, stdin=None):
        command = ["git", "-C", self.path, *arguments]
        return subprocess.check_output(command, input=stdin, env=ENVIRONMENT, text=True).strip()

    def refs(self):
        return dict(
            map(str.split, self.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())
        )

    def commit(self, branch, text, name="file", submodule=False):
        """As somebody else would. A new branch starts from `main`."""
        refs = self.refs()
        parent = refs.get(f"refs/heads/{branch}") or refs.get("refs/heads/main")
        lines = [f"commit refs/heads/{branch}", "committer Bob <bob@example.com> 1700000000 +0000", "data 0"]
        lines += [f"from {parent}"] if parent else []
        lines += (
            [f"M 160000 {text} {name}"] if submodule else [f"M 644 inline {name}", "data <<END", text, "END"]
        )
        self.git("fast-import", "--quiet", stdin="\n".join([*lines, ""]))

    def commit_large(self, branch, content, name):
        oid = hashlib.sha256(content).hexdigest()
        self.large[oid] = content
        self.commit(branch, "*.bin filter=lfs diff=lfs merge=lfs -text", ".gitattributes")
        self.commit(
            branch, f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}", name
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/moved"):
            answer = f"Status: 302\r\nLocation: {self.path.removeprefix('/moved')}\r\n\r\n".encode()
        elif "/info/lfs/" in self.path and not self.path.endswith("/objects/batch"):
            answer = self._transfer(self.path.rpartition("/")[2])
        elif self.headers["Authorization"] != LoopbackGit.AUTHORIZATION:
            # git prints a plain-text refusal, so this shows whether a client repeats its own secret.
            text = f"Bad login: {self.headers['Authorization']}"
            answer = f"Status: 403\r\nContent-Type: text/plain\r\n\r\n{text}".encode()
        elif self.path.endswith(".git/info/lfs/objects/batch"):
            batch = json.loads(self._body())
            objects = [self._action(batch["operation"], item) for item in batch["objects"]]
            answer = f"Content-Type: application/vnd.git-lfs+json\r\n\r\n{json.dumps({'objects': objects})}".encode()
        else:
            path, _, query = self.path.partition("?")
            request = {
                "GIT_PROJECT_ROOT": str(self.server.root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "threadwork",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            body = self._body()
            answer = subprocess.check_output(["git", "http-backend"], input=body, env=ENVIRONMENT | request)
        status = answer[8:11] if answer.startswith(b"Status: ") else b"200"
        self.wfile.write(b"HTTP/1.0 %s Answer\r\n%s" % (status, answer))

    do_POST = do_PUT = do_GET

    def _body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def _action(self, operation, item):
        has = item["oid"] in self.server.large
        if operation == "download" and not has:
            return item | {"error": {"code": 404, "message": "Object does not exist"}}
        href = f"http://{self.headers['Host']}{self.path.removesuffix('batch')}{item['oid']}"
        action = {"href": href, "header": {"Authorization": f"Bearer {item['oid']}"}}
        return item if operation == "upload" and has else item | {"actions": {operation: action}}

    def _transfer(self, oid):
        body = self._body()
        if self.headers.get_all("Authorization") != [f"Bearer {oid}"]:
            return b"Status: 400\r\n\r\n"
        if self.command == "GET":
            return b"Content-Type: application/octet-stream\r\n\r\n" + self.server.large[oid]
        if hashlib.sha256(body).hexdigest() != oid:
            return b"Status: 422\r\n\r\n"
        self.server.large[oid] = body
        return b"Status: 200\r\n\r\n"

    def log_message(self, *arguments):
        pass
