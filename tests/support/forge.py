"""A forge on a loopback port: scripted API replies, and real git over HTTP."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from support.model import Http
from support.project import BUGGY, SOUND, Project

GITHUB = "/api/v3/repos/acme/shop"
GITLAB = "/api/v4/projects/acme%2Fweb%2Fshop/merge_requests/7"


def comment(body, **more):
    return {"user": {"login": "reader"}, "body": body, "created_at": "2026-01-02T03:04:05Z"} | more


class Forge(ThreadingHTTPServer):
    """`routes` has an `Http`, an object, a list to serve in pages, or a function of the query. `token` locks it all."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.host = folder, f"127.0.0.1:{self.server_port}"
        self.origin = f"http://{self.host}"
        self.routes, self.requests, self.token, self.pull = {}, [], None, {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def logins(self):
        return {login for _, _, login in self.requests}

    def _repository(self, name, ref):
        """As from a fork: no branch has the change. The target has moved on since."""
        self.upstream, self.ref, self.clone_url = (
            Project.create(self.folder / f"{name}.git"),
            ref,
            f"{self.origin}/{name}.git",
        )
        self.base = self.upstream.commit({"pay.py": SOUND})
        self.upstream.git("update-ref", ref, self.base)
        self.upstream.commit({"later.py": "only_on_the_target = 1\n"})
        return self.push({"pay.py": BUGGY})

    def push(self, files):
        self.upstream.git("switch", "-q", "--detach", self.ref)
        self.head = self.upstream.commit(files)
        self.upstream.git("update-ref", self.ref, self.head)
        self.upstream.git("switch", "-q", "main")
        if "head" in self.pull:
            self.pull["head"]["sha"] = self.head
        if "diff_refs" in self.pull:
            self.pull["sha"] = self.pull["diff_refs"]["head_sha"] = self.head
        return self.head

    def clone(self, folder, merged=False):
        """What a CI runner has: a fresh clone, detached at the request's head or at its merge with the target."""
        self.upstream.git("clone", "-q", ".", str(folder))
        runner = Project(folder)
        runner.git("fetch", "-q", "origin", self.ref)
        runner.git("switch", "-q", "--detach", "main" if merged else "FETCH_HEAD")
        if merged:
            runner.git("merge", "-q", "--no-ff", "--no-edit", "FETCH_HEAD")
        return runner

    def as_github(self):
        self._repository("acme/shop", "refs/pull/7/head")
        self.pull = {
            "title": "Spread refunds",
            "body": "Refunds are now spread.",
            "state": "open",
            "user": {"login": "writer"},
            "head": {"ref": "spread", "sha": self.head, "repo": None},
            "base": {"ref": "main", "sha": self.base, "repo": {"full_name": "acme/shop"}},
        }
        lists = ("issues/7/comments", "pulls/7/reviews", "pulls/7/comments")
        self.routes |= {f"{GITHUB}/pulls/7": self.pull} | {f"{GITHUB}/{name}": [] for name in lists}
        self.url = f"{self.origin}/acme/shop/pull/7"
        return self

    def as_gitlab(self):
        self._repository("acme/web/shop", "refs/merge-requests/7/head")
        self.pull = {
            "title": "Spread refunds",
            "description": None,
            "state": "opened",
            "author": {"username": "writer"},
            "source_branch": "spread",
            "target_branch": "main",
            "sha": self.head,
            "diff_refs": {"base_sha": self.base, "start_sha": self.base, "head_sha": self.head},
            "references": {"full": "acme/web/shop!7"},
        }
        self.routes |= {GITLAB: self.pull, f"{GITLAB}/discussions": []}
        self.url = f"{self.origin}/acme/web/shop/-/merge_requests/7"
        return self

    def answer(self, method, target, headers, body):
        path, _, query = target.partition("?")
        logins = headers.get_all("Authorization", [])
        self.requests.append((method, target, "".join(logins) or None))
        if self.token and [_token(login) for login in logins] != [self.token]:
            return Http(401 if logins or ".git/" in path else 404, {"message": "Bad credentials"})
        if ".git/" in path and path not in self.routes:
            return self._git(method, path, query, headers, body)
        found = self.routes.get(path, Http(404, {"message": "Not Found"}))
        query = {name: values[0] for name, values in parse_qs(query).items()}
        found = found(query) if callable(found) else found
        if isinstance(found, list):
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            pages = f"{self.origin}{path}?per_page={size}&page="
            link = f'<{pages}1>; rel="first", <{pages}{page + 1}>; rel="next"'
            more = {"X-Next-Page": page + 1} if "/v4/" in path else {"Link": link}
            return Http(200, found[(page - 1) * size : page * size], more if page * size < len(found) else {})
        return found if isinstance(found, Http) else Http(200, found)

    def _git(self, method, path, query, headers, body):
        env = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(["git", "http-backend"], env=os.environ | env, input=body, capture_output=True)
        head, _, data = done.stdout.partition(b"\r\n\r\n")
        fields = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
        return Http(int(fields.pop("Status", "200")[:3]), data, fields)


def _token(login):
    scheme, _, value = login.partition(" ")
    return base64.b64decode(value).decode().partition(":")[2] if scheme == "Basic" else value


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(self.command, self.path, self.headers, body)
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in (answer.headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        pass
