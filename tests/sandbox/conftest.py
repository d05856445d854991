import os
import shutil
from contextlib import ExitStack

import pytest

from ab_review.config import Settings
from ab_review.git.repo import Repo
from ab_review.sandbox.availability import check_sandbox
from ab_review.sandbox.runner import Sandbox


@pytest.fixture
def open_sandbox(project):
    """Makes a sandbox of the project, as it is at that moment."""
    availability = check_sandbox(Settings())
    if not availability.kind:
        pytest.skip(availability.problem)
    with ExitStack() as stack:

        def open_one(root=None, sandbox="auto", sandbox_paths=(), **options):
            repo = stack.enter_context(Repo(root or project.root))
            settings = Settings(sandbox=sandbox, sandbox_paths=sandbox_paths)
            return stack.enter_context(Sandbox(repo, settings, **options))

        yield open_one


@pytest.fixture
def tree(project):
    return project.commit({"a.txt": "one\n", "sub/b.txt": "two\n"})


@pytest.fixture
def needs(outside, monkeypatch):
    """Puts a program of this machine on PATH, or skips."""

    def put_on_path(program):
        found = shutil.which(program, path=outside["PATH"])
        if not found:
            pytest.skip(f"{program} is not installed")
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{found.rpartition('/')[0]}")
        return found

    return put_on_path


@pytest.fixture
def use_bwrap(tmp_path, monkeypatch):
    """Puts a script in bubblewrap's place."""

    def install(script):
        program = tmp_path / "programs/bwrap"
        program.parent.mkdir()
        program.write_text(f"#!/bin/bash\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    return install
