"""Real git repositories, and the command run in them."""

import json
import os
import subprocess
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from ab_review import schema
from ab_review.cli.main import cli

CHECKOUT = Path(__file__).parents[2]
SOUND = """\
def refund(order, amount):
    if amount > order.paid:
        raise ValueError("too much")
    order.paid -= amount
    return order.paid
"""
BUG = "order.paid = order.paid / amount"
BUGGY = SOUND.replace("order.paid -= amount", BUG)


@dataclass
class Result:
    code: int
    out: str
    err: str

    def __post_init__(self):
        assert "Traceback" not in self.out + self.err, self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Project:
    root: Path

    @classmethod
    def create(cls, root, *options):
        root.mkdir(parents=True)
        project = cls(root)
        project.git("init", "-q", *options)
        return project

    def spawn(self, *command, stdin="", cwd="", **env):
        """Any program, as a real process."""
        done = subprocess.run(
            command,
            cwd=self.root / cwd,
            env=os.environ | env,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def git(self, *args):
        result = self.spawn("git", *args)
        assert result.code == 0, result.err
        return result.out.strip()

    def write(self, files):
        """Text or bytes by path. None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def stage(self, files):
        self.write(files)
        self.git("--literal-pathspecs", "add", "--all", "--", *files)

    def commit(self, files, message="change"):
        self.stage(files)
        self.git("commit", "-q", "--no-verify", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *args, stdin=None, cwd="", **env):
        """`git ab-review ARGS`, in this process."""
        with chdir(self.root / cwd):
            result = CliRunner().invoke(cli, [str(arg) for arg in args], input=stdin, env=env, catch_exceptions=False)
        return Result(result.exit_code, result.stdout, result.stderr)

    def review(self, *args, code=None, **options):
        """The JSON report, held to its schema. The scope is --staged unless `args` has one."""
        scopes = ("--staged", "--unstaged", "--uncommitted", "--commit", "--branch", "--range", "--lines", "--pr")
        result = self.run(*["--staged"] * (not set(scopes) & set(args)), "--format", "json", *args, **options)
        assert result.out, result.err
        assert schema.problems(result.json, schema.load("report")) == []
        assert code in (None, result.code), (result.code, result.json["status"], result.json["errors"])
        return result.json
