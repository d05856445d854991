"""What proofs need to know about the files of a change."""

from collections.abc import Sequence
from contextlib import suppress

from ab_review.git.blobs import TooLarge
from ab_review.git.capture import Change
from ab_review.git.snapshot import LARGEST_READ, SUBMODULE, SYMLINK, inside
from ab_review.proofs.patches import PatchedFile, apply_patch
from ab_review.proofs.paths import Unusable, checked_path, parents
from ab_review.records.proofs import Edit, ProofScript

_LONGEST_TEST, _LONGEST_COMMAND = 200_000, 10_000


def read_file(change: Change, path: str) -> bytes:
    """A regular file of the new tree. Raises `Unusable` for anything else."""
    if change.private(path):
        raise Unusable(f"{path} is private.")
    entry = change.snapshot.entry(path, "new")
    if entry is None:
        raise Unusable(f"The new version has no file {path}.")
    if entry.mode in (SYMLINK, SUBMODULE):
        raise Unusable(f"{path} is a link or a submodule.")
    with suppress(TooLarge):
        if (data := change.snapshot.blobs.read(entry.oid, LARGEST_READ)) is not None:
            return data
    raise Unusable(f"{path} is too large, or cannot be read.")


def current_path(change: Change, path: str) -> str:
    """Given a file's absolute path or its name before the change."""
    return change.snapshot.resolve(path) or path


def patch_new_tree(change: Change, edits: Sequence[Edit]) -> list[PatchedFile]:
    return apply_patch(edits, lambda path: read_file(change, path), change.source.mask)


def checked_script(change: Change, script: ProofScript) -> ProofScript:
    """With its path in git's spelling. Raises `Unusable` if it cannot be laid over the tree and run."""
    path = checked_path(inside(change.snapshot.repo.root, script.path))
    if change.private(path):
        raise Unusable(f"{path} is private. Give the test another path.")
    for folder in parents(path):
        if change.snapshot.entry(folder, "new") or change.snapshot.entry(folder, "old"):
            raise Unusable(f"{folder} is a link, a submodule or a file. Give the test another path.")
    if change.snapshot.is_link(path):
        raise Unusable(f"{path} is a link. Give the test another path.")
    if not script.command.strip() or "\0" in script.command:
        raise Unusable("The command is empty or holds a NUL.")
    if len(script.content) > _LONGEST_TEST or len(script.command) > _LONGEST_COMMAND:
        raise Unusable("The test or its command is too long. A few lines are enough.")
    try:
        (script.content + script.command).encode()
    except UnicodeEncodeError:
        raise Unusable("The test or its command is not valid text.") from None
    return ProofScript(path, script.content, script.command)


def is_new_file(change: Change, path: str) -> bool:
    return change.snapshot.entry(path, "old") is None


def inserted_lines(change: Change, path: str) -> set[int]:
    """Lines that the change adds in no other line's stead."""
    inserted = set()
    for hunk in change.snapshot.hunks(path):
        replacing = False
        for mark, number in hunk.numbered():
            if mark != "+":
                replacing = mark == "-"
            elif not replacing:
                inserted.add(number)
    return inserted
