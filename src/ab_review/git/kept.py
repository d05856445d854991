"""Trees of the working tree that were reviewed, kept so that `verify` still works after the files have changed.

Each review's new objects lie in a folder of their own under `.git/ab-review/trees`, never in the user's object store.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ab_review.git.capture import Change
from ab_review.git.repo import Repo, path_text

_MOST_REVIEWS = 50
# In bytes. git packs a file of over 8 MiB, and only loose objects are kept.
_LARGEST_FILE, _LARGEST_REVIEW, _LARGEST_TOTAL = 8_000_000, 20_000_000, 100_000_000


def keep(change: Change) -> bool:
    """Whether `restore` will find this change's trees. Private and very large files are not kept."""
    repo, comparison = change.snapshot.repo, change.comparison
    objects = repo.scratch_objects
    if objects is None or not comparison.uncommitted:
        return False
    folder = _root(repo) / _name(comparison.old_tree, comparison.new_tree)
    draft = folder.with_name(f"draft-{os.urandom(6).hex()}")
    tree, dropped = _public_tree(change)
    loose = [file for file in objects.glob("??/*") if file.parent.name + file.name not in dropped]
    if sum(file.stat().st_size for file in loose) > _LARGEST_REVIEW:
        return False
    try:
        draft.mkdir(parents=True, mode=0o700)
        for file in loose:
            (draft / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, draft / file.parent.name / file.name)
        (draft / "tree").write_text(tree)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):  # another run may be pruning too
        _prune(folder.parent)
    return folder.is_dir()


def restore(repo: Repo, old_tree: str | None, new_tree: str) -> str | None:
    """Makes a kept review's trees readable through `repo`, and gives the tree to read in place of `new_tree`."""
    name = _name(old_tree, new_tree)
    if not re.fullmatch(r"\w+-\w+", name):
        return None
    folder = _root(repo) / name
    try:
        tree = (folder / "tree").read_text()
    except (OSError, ValueError):
        return None
    repo.read_objects_from(folder)
    return repo.find(tree, "tree")


def _root(repo: Repo) -> Path:
    return repo.common_dir / "ab-review" / "trees"


def _name(old_tree: str | None, new_tree: str) -> str:
    return f"{old_tree or 'none'}-{new_tree}"


def _public_tree(change: Change) -> tuple[str, set[str]]:
    """The new tree without the files that are not kept, and the ids of their contents."""
    repo, tree = change.snapshot.repo, change.comparison.new_tree
    sizes = [] if repo.partial else ["-l"]  # there, asking for a size would download the file
    removals, dropped, needed = [], set(), set()
    for row in repo.run("ls-tree", "-r", "-z", *sizes, "--full-tree", tree).split(b"\0")[:-1]:
        facts, _, name = row.partition(b"\t")
        _, _, oid, *size = facts.decode().split()
        if change.private(path_text(name)) or any(each.isdigit() and int(each) > _LARGEST_FILE for each in size):
            removals.append(b"0 %s\t%s\0" % (oid.encode(), name))
            dropped.add(oid)
        else:
            needed.add(oid)
    if removals:
        tree = repo.edited_tree(tree, b"".join(removals))
    return tree, dropped - needed


def _prune(root: Path) -> None:
    total = 0
    for count, folder in enumerate(sorted(root.iterdir(), key=os.path.getmtime, reverse=True), 1):
        total += sum(file.stat().st_size for file in folder.glob("??/*"))
        if count > _MOST_REVIEWS or total > _LARGEST_TOTAL:
            shutil.rmtree(folder, ignore_errors=True)
