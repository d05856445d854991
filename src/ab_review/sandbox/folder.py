"""A plain folder, made to look like a repository so that commands can run on a snapshot of it."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ab_review.git.repo import QUIETLY, Repo, outside_hook
from ab_review.scratch import scratch_folder

_NOT_SOURCE = ".venv/\nvenv/\nnode_modules/\n__pycache__/\n/target/\n"


@contextmanager
def open_folder(folder: Path) -> Iterator[tuple[Repo, str]]:
    """A scratch repository whose working tree is `folder`, and the tree of its files. It writes nothing there."""
    with scratch_folder() as scratch:
        subprocess.run(["git", "init", "--quiet", "--template=", scratch], env=outside_hook(os.environ), check=True)
        info = scratch / ".git/info"
        info.mkdir()
        (info / "exclude").write_text(_NOT_SOURCE)
        (info / "attributes").write_text("* -filter -text -ident -working-tree-encoding\n")
        with Repo(scratch) as repo:
            repo.root = folder.resolve()
            repo.env["GIT_WORK_TREE"] = str(repo.root)
            repo.call(*QUIETLY, "-c", "core.fsmonitor=false", "add", "--all", "--ignore-errors")
            yield repo, repo.text(*QUIETLY, "write-tree")
