"""What a run borrows from the working tree because git does not have it: dependencies and generated files."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ab_review.git.repo import Repo
from ab_review.sandbox.secrets import is_secret_name

_USUAL_FOLDERS = (".venv/", "venv/", "node_modules/")
_COMPILED = (".so", ".dylib", ".node")
_SOURCE = (".py", ".pyi", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".c", ".h", "Cargo.lock")
_GENERATED_NAME = re.compile(r"Cargo\.lock|_*(?:\w+_)?version_*\.\w+|.*(?:_pb2|\.pb\.|_pb\.|[._]gen\.|generated).*")
_GENERATED_HEAD = re.compile(rb"(?i)@generated|auto-?generated|generated (?:by|from|file|code)|do not edit")
_GENERATED_FOLDER = re.compile(r".*\.(?:egg|dist)-info|_*generated_*")
_LARGEST_SOURCE = 4_000_000


@dataclass
class Ignored:
    """Paths are from the top. All else that git ignores stays out: it may be secret, or built from the working tree."""

    environments: list[str] = field(default_factory=list)
    node_modules: list[str] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    generated: dict[str, bytes] = field(default_factory=dict)


def find_ignored(repo: Repo, hidden: Callable[[str], bool], mask: Callable[[str], str]) -> Ignored:
    found = Ignored()
    if repo.bare:
        return found
    command = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    listed = os.fsdecode(repo.run(*command, "--directory")).split("\0")[:-1]
    taken: tuple[str, ...] = ()
    files = []
    for name in sorted({each.rstrip("/") for each in [*listed, *_USUAL_FOLDERS]}):
        path = repo.root / name
        if name.startswith(taken) or hidden(name) or hidden(f"{name}/") or not os.access(path, os.R_OK):
            continue
        if not path.is_dir():
            files.append(name)
        elif (path / "pyvenv.cfg").is_file() or (path / "conda-meta").is_dir():
            found.environments.append(name)
            taken += (f"{name}/",)
        elif path.name == "node_modules":
            found.node_modules.append(name)
            taken += (f"{name}/",)
        elif _GENERATED_FOLDER.fullmatch(path.name) and not path.is_symlink():
            files += [each.relative_to(repo.root).as_posix() for each in path.rglob("*")]
    for name in files:
        path = repo.root / name
        if path.is_symlink() or not path.is_file() or is_secret_name(name) or hidden(name):
            continue
        if name.endswith(_COMPILED):
            found.compiled.append(name)
        elif (data := _generated(path, name)) is not None:
            text = data.decode(errors="replace")
            if mask(text) == text:
                found.generated[name] = data
    return found


def _generated(path: Path, name: str) -> bytes | None:
    """The content, if its folder, its name or its first lines say that a tool wrote it."""
    in_folder = any(map(_GENERATED_FOLDER.fullmatch, name.split("/")[:-1]))
    if path.suffix == ".pyc" or not (in_folder or name.endswith(_SOURCE)):
        return None
    with suppress(OSError):
        if path.stat().st_size <= _LARGEST_SOURCE:
            data = path.read_bytes()
            if in_folder or _GENERATED_NAME.fullmatch(path.name) or _GENERATED_HEAD.search(data[:500]):
                return data
    return None
