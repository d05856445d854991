"""A real Gitea on a loopback port."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

SETTINGS = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""
NOBODY = 65534
PASSWORD = "dummy-pass-1"


@dataclass
class Gitea:
    """`author` is the administrator. `review-bot`'s token has the least scopes, so it cannot ask who it is."""

    origin: str

    def __post_init__(self):
        self.http = httpx.Client(base_url=f"{self.origin}/api/v1", trust_env=False, timeout=60)
        eventually(lambda: self.http.get(f"{self.origin}/api/healthz").raise_for_status())
        self.tokens = {"author": self._token("author", ["all"])}
        bot = {"username": "review-bot", "email": "bot@example.invalid", "must_change_password": False}
        self.call("POST", "/admin/users", password=PASSWORD, **bot)
        self.tokens["review-bot"] = self._token("review-bot", ["write:repository", "write:issue"])

    def _token(self, name, scopes):
        reply = self.http.post(f"/users/{name}/tokens", auth=(name, PASSWORD), json={"name": "test", "scopes": scopes})
        return reply.raise_for_status().json()["sha1"]

    def call(self, method, path, **body):
        headers = {"Authorization": f"token {self.tokens['author']}"}
        reply = self.http.request(method, path, json=body or None, headers=headers).raise_for_status()
        return reply.json() if reply.content else None

    def login(self, name):
        return {"GITEA_HOST": self.origin, "GITEA_TOKEN": self.tokens[name]}

    def remote(self, repository):
        return self.origin.replace("//", f"//author:{self.tokens['author']}@") + f"/author/{repository}.git"

    def open_pull(self, project, repository, private=True, title="Spread"):
        """From the project's present branch into its main. Returns the URL."""
        branch, path = project.git("branch", "--show-current"), f"/repos/author/{repository}"
        self.call("POST", "/user/repos", name=repository, private=private)
        self.call("PUT", f"{path}/collaborators/review-bot", permission="read")
        project.git("push", "-q", self.remote(repository), "main", branch)
        eventually(lambda: self.call("POST", f"{path}/pulls", title=title, body="", head=branch, base="main"))
        return f"{self.origin}/author/{repository}/pulls/1"


@contextmanager
def running(program, path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.ini").write_text(SETTINGS.format(port=port, folder=folder))
        options = {"env": {"HOME": folder, "GITEA_WORK_DIR": folder, "PATH": path}, "cwd": folder}
        if os.geteuid() == 0:  # it refuses to run as root
            for each in (folder, f"{folder}/app.ini"):
                os.chown(each, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        command = [program, "-c", f"{folder}/app.ini"]
        subprocess.run([*command, "migrate"], check=True, capture_output=True, **options)
        account = f"--username author --password {PASSWORD} --email author@example.invalid --admin"
        creating = ["admin", "user", "create", *account.split(), "--must-change-password=false"]
        subprocess.run([*command, *creating], check=True, capture_output=True, **options)
        with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                gitea = Gitea(f"http://127.0.0.1:{port}")
                with closing(gitea.http):
                    yield gitea
            finally:
                server.kill()


def eventually(attempt):
    """Gitea starts, and takes in a push, in the background."""
    for _ in range(300):
        with suppress(httpx.HTTPError):
            return attempt()
        time.sleep(0.2)
    return attempt()
