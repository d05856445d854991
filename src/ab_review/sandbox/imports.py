"""The folders that Python must search first, so that the snapshot wins over any installed copy of the project."""

import os
import posixpath
import sys
from collections.abc import Sequence
from pathlib import Path

from ab_review.sandbox.tree import Tree


def python_path(tree: Tree, site_packages: Sequence[Path]) -> list[str]:
    """The top and its `src`, and the source folder of each inner project that is installed."""
    projects = {posixpath.dirname(path) for path in tree.manifests if not path.endswith(".json")}
    folders = []
    for project in sorted({"", *projects}):
        for inner in ("src", "lib", "python", ""):
            folder = posixpath.join(project, inner).rstrip("/")
            if folder and not tree.holds(folder):
                continue
            names = _importable(tree, folder)
            wanted = folder in ("", "src") or any(_is_installed(name, site_packages) for name in names)
            if wanted and names.isdisjoint(sys.stdlib_module_names):
                folders.append(folder)
    return folders


def _importable(tree: Tree, folder: str) -> set[str]:
    """The modules and packages directly in `folder`. A `test` package hides nothing that programs import."""
    names = tree.python_names.get(os.fsencode(folder), set())
    return {os.fsdecode(name) for name in names} - {"test", "tests", "setup", "__init__"}


def _is_installed(name: str, site_packages: Sequence[Path]) -> bool:
    patterns = (name, f"{name}.py", f"{name}-*.dist-info")
    return name.isidentifier() and any(any(folder.glob(each)) for folder in site_packages for each in patterns)
