"""What a snapshot should hold: a git tree, with files laid over it. Paths are bytes, as git has them."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ab_review.errors import ReviewError
from ab_review.git.repo import Repo, path_text
from ab_review.sandbox.secrets import is_secret_name

FILE, PROGRAM, LINK, SUBMODULE = b"100644", b"100755", b"120000", b"160000"
_LARGEST_FILE = 256_000_000
_LIST = ("ls-tree", "-r", "-z", "--full-tree", "--end-of-options")


@dataclass(frozen=True)
class Tree:
    """An entry is `MODE KIND ID`, as `git ls-tree` prints it. Equal entries stand for equal files."""

    entries: Mapping[bytes, bytes]
    folders: frozenset[bytes]
    stores: Sequence[str]  # the object folders of its submodules
    given: Mapping[bytes, bytes] = field(default_factory=dict)  # the contents that are not git's, by path

    @cached_property
    def manifests(self) -> list[str]:
        """The files that mark the top of a package."""
        names = (b"package.json", b"pyproject.toml", b"setup.py", b"setup.cfg")
        return [os.fsdecode(path) for path in self.entries if path.endswith(names)]

    @cached_property
    def python_names(self) -> dict[bytes, set[bytes]]:
        """The modules and packages in each folder."""
        names: dict[bytes, set[bytes]] = {}
        for path in self.entries:
            if path.endswith(b".py"):
                folder, _, name = path.removesuffix(b".py").removesuffix(b"/__init__").rpartition(b"/")
                names.setdefault(folder, set()).add(name)
        return names

    def holds(self, path: str) -> bool:
        name = os.fsencode(path)
        return name in self.entries or name in self.folders

    def has_room_for(self, path: str) -> bool:
        """Whether nothing is at `path`, and no file or link is on the way to it."""
        return not self.holds(path) and not any(each in self.entries for each in _parents(os.fsencode(path)))

    def with_files(self, files: Mapping[str, bytes | None]) -> "Tree":
        entries, folders, given = dict(self.entries), set(self.folders), dict(self.given)
        for typed, data in sorted(files.items(), key=lambda file: file[1] is not None):
            path = _checked(typed, entries, folders)
            mode = entries.pop(path, FILE)[:6]
            given.pop(path, None)
            if data is not None:
                entries[path] = b"%s given %s" % (mode, hashlib.sha256(data).hexdigest().encode())
                given[path] = data
                folders.update(_parents(path))
        return Tree(entries, frozenset(folders), self.stores, given)


def read_tree(repo: Repo, tree: str, hidden: Callable[[str], bool]) -> Tree:
    """Without the secret and the hidden files, and without any path that git itself would refuse to check out."""
    entries, folders, stores = {}, set(), []
    listings = [(b"", repo.run(*_LIST, tree))]
    for prefix, listing in listings:
        for line in listing.split(b"\0")[:-1]:
            entry, _, name = line.partition(b"\t")
            path = prefix + name
            text = path_text(path)
            if _is_forbidden(path) or is_secret_name(text) or hidden(text):
                continue
            if not entry.startswith(SUBMODULE):
                entries[path] = entry
                folders.add(path.rpartition(b"/")[0])
                continue
            folders.add(path)
            if store := _submodule_store(repo, path):
                stores.append(store)
                inner = repo.call(*_LIST, entry.split()[2].decode(), stdin=b"", **_reading(repo, stores))
                listings.append((path + b"/", inner.stdout))
    folders.update([parent for folder in folders for parent in _parents(folder)])
    return Tree(entries, frozenset(folders - {b""}), stores)


def _submodule_store(repo: Repo, path: bytes) -> str | None:
    """The object folder of a submodule that is checked out."""
    git_dir = repo.maybe("rev-parse", "--resolve-git-dir", str(repo.root / os.fsdecode(path) / ".git"))
    return git_dir and f"{git_dir}/objects"


def _reading(repo: Repo, stores: Sequence[str]) -> dict[str, str]:
    """The variable that makes git read these object folders too."""
    name = "GIT_ALTERNATE_OBJECT_DIRECTORIES"
    return {name: os.pathsep.join(filter(None, [repo.env.get(name), *stores]))}


def read_blobs(repo: Repo, tree: Tree, paths: Sequence[bytes]) -> Iterator[bytes | None]:
    """Each file's content as git stores it, so no filter or hook runs. None for a file too large to copy."""
    entries, variables = [tree.entries[path] for path in paths], repo.env | _reading(repo, tree.stores)
    with tempfile.TemporaryFile() as ids:
        ids.writelines(entry.split()[2] + b"\n" for entry in entries)
        ids.seek(0)
        command = repo.command("cat-file", "--batch", "--buffer")
        with subprocess.Popen(
            command, cwd=repo.root, env=variables, stdin=ids, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as git:
            assert git.stdout
            for entry in entries:
                header = git.stdout.readline().split()
                if len(header) != 3:
                    raise _unreadable(entry)
                size = int(header[2])
                if size > _LARGEST_FILE:
                    for start in range(0, size, 2**20):
                        git.stdout.read(min(2**20, size - start))
                    data = None
                else:
                    data = git.stdout.read(size)
                if git.stdout.read(1) != b"\n":
                    raise _unreadable(entry)
                yield data


def _unreadable(entry: bytes) -> ReviewError:
    cause = f"git cannot read object {entry.split()[2].decode()}."
    return ReviewError(cause, "In a partial clone, go online; otherwise run `git fsck`.")


def _parents(path: bytes) -> Iterator[bytes]:
    while path := path.rpartition(b"/")[0]:
        yield path


def _is_forbidden(path: bytes) -> bool:
    return not {b"", b".", b"..", b".git"}.isdisjoint(path.lower().split(b"/"))


def _checked(typed: str, entries: Mapping[bytes, bytes], folders: set[bytes]) -> bytes:
    remedy = "Give the path of a file from the project's top."
    path = b"/".join(part for part in typed.encode(errors="replace").split(b"/") if part != b".")
    if _is_forbidden(path):
        raise ReviewError(f"The path {typed!r} leaves the project or enters .git.", remedy)
    if b"\0" in path or len(path) > 900 or max(map(len, path.split(b"/"))) > 255:
        raise ReviewError(f"The path {typed[:100]!r} cannot be a file's name.", remedy)
    if any(entries.get(each, b"").startswith(LINK) for each in (path, *_parents(path))):
        raise ReviewError(f"The path {typed!r} goes through a link.", remedy)
    if path in folders or any(each in entries for each in _parents(path)):
        raise ReviewError(f"The path {typed!r} is a folder, or goes through a file.", remedy)
    return path
