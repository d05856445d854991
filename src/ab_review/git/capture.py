"""Capturing a change once: its files, their hunks, and the snapshot that everything later reads."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ab_review.config import Settings
from ab_review.errors import Incomplete, ReviewError
from ab_review.evidence.masks import masker
from ab_review.evidence.snapshot import Source, matcher, split_lines
from ab_review.git import diff, left_out
from ab_review.git.blobs import Blobs, TooLarge
from ab_review.git.change import Comparison, FileChange
from ab_review.git.repo import Repo
from ab_review.git.snapshot import SUBMODULE, SYMLINK, Delta, TreeSnapshot, read_plain

_MODES = {"100644": "regular file", "100755": "executable", SYMLINK: "symlink", SUBMODULE: "submodule"}


@dataclass(frozen=True)
class Change:
    comparison: Comparison
    files: tuple[FileChange, ...]
    snapshot: TreeSnapshot
    source: Source
    private: Callable[[str], bool] = lambda _: False
    unread: tuple[Incomplete, ...] = ()  # changed text that is neither shown nor rightly left out

    @property
    def reviewable(self) -> list[FileChange]:
        return [file for file in self.files if not file.left_out]


def capture(repo: Repo, comparison: Comparison, settings: Settings) -> Change:
    """Once the change is past `max_lines` it will be refused, so the remaining files are listed but not read."""
    repo.limit_time(settings.timeout)
    snapshot = TreeSnapshot(repo, comparison.old_tree, comparison.new_tree, comparison.paths, comparison.base)
    if comparison.selections:
        files = tuple(_selected(snapshot, comparison))
    else:
        files = tuple(_changed(snapshot, comparison.policy, matcher(settings.exclude), settings.max_lines))
    return Change(comparison, files, snapshot, Source(snapshot, masker(os.environ)), matcher(settings.private))


def read_policy_side(repo: Repo, policy: str | None, paths: Sequence[str]) -> dict[str, bytes]:
    """Those of `paths` that exist in the commit `policy`, or with None in the working tree."""
    found: dict[str, bytes | None] = {}
    if policy is None:
        found = {path: read_plain(repo.root, path) for path in paths}
    elif policy != repo.empty_tree:
        blobs = Blobs(repo)
        for path in paths:
            with suppress(TooLarge):
                found[path] = blobs.read(f"{policy}:{path}", left_out.LARGEST_FILE)
    return {path: data for path, data in found.items() if data is not None}


def _changed(
    snapshot: TreeSnapshot, policy: str | None, excluded: Callable[[str], bool], max_lines: int | None
) -> Iterator[FileChange]:
    if not snapshot.deltas or not snapshot.old_tree:
        return
    paths = {entry.path for delta in snapshot.deltas.values() for entry in delta if entry}
    attributes = left_out.read_attributes(snapshot.repo, policy or snapshot.old_tree, paths)
    total = 0
    for path, delta in sorted(snapshot.deltas.items()):
        old, new = delta
        kind = "added" if not old else "deleted" if not new else "renamed" if old.path != path else "modified"
        file = FileChange(path, kind, old_path=old.path if old and kind == "renamed" else None)
        # Both names count, or moving a file into vendor/ would hide the edits made on the way.
        reasons = [
            "excluded by the `exclude` setting"
            if excluded(entry.path)
            else left_out.by_path(entry.path, attributes.get(entry.path, {}))
            if entry.mode != SUBMODULE
            else None
            for entry in delta
            if entry
        ]
        if all(reasons):
            file = replace(file, left_out=reasons[-1])
        elif max_lines is None or total <= max_lines:
            file = _with_content(file, delta, snapshot)
            total += file.size
        yield file


def _with_content(file: FileChange, delta: Delta, snapshot: TreeSnapshot) -> FileChange:
    try:
        old, new = (snapshot.text(entry, left_out.LARGEST_FILE) for entry in delta)
    except TooLarge as error:
        return replace(file, left_out=str(error))
    if (new if delta.new else old) is None:
        return replace(file, left_out="binary")
    if reason := left_out.by_content(old, new):
        return replace(file, left_out=reason)
    file = replace(file, hunks=snapshot.hunks(file.path), notes=tuple(_notes(delta, old, new)))
    if _has_long_line(file, old or "", new or ""):
        return replace(file, hunks=(), left_out=f"has a line of over {left_out.LONGEST_LINE:,} characters")
    return file


def _has_long_line(file: FileChange, old: str, new: str) -> bool:
    before, after = (list(map(len, text.split("\n"))) for text in (old, new))
    return max(*before, *after) > left_out.LONGEST_LINE and any(
        (before if mark == "-" else after)[number - 1] > left_out.LONGEST_LINE
        for hunk in file.hunks
        for mark, number in hunk.numbered()
    )


def _notes(delta: Delta, old: str | None, new: str | None) -> Iterator[str]:
    modes = [_MODES.get(entry.mode, entry.mode) for entry in delta if entry]
    if modes[0] != modes[-1]:
        yield f"{modes[0]} becomes {modes[-1]}"
    elif modes[0] != "regular file":
        yield modes[0]
    if old and new and ("\r\n" in old) != ("\r\n" in new):
        yield f"line endings become {'LF' if chr(13) in old else 'CRLF'}"
    if old and new and old.endswith("\n") != new.endswith("\n"):
        yield f"final newline {'removed' if old[-1] == chr(10) else 'added'}"
    if old == new and delta.old and delta.new and delta.old.oid != delta.new.oid:
        yield "only the text encoding changes"


def _selected(snapshot: TreeSnapshot, comparison: Comparison) -> Iterator[FileChange]:
    for path in dict.fromkeys(path for path, _, _ in comparison.selections):
        if snapshot.resolve(path) is None:
            raise ReviewError(f"There is no file {path}, or git ignores it.", "Name a file of the working tree.")
        text = snapshot.read(path, "new")
        if text is None:
            raise ReviewError(f"{path} is binary or too large.", "Name a text file.")
        count = len(split_lines(text))
        ranges = [(first, last) for name, first, last in comparison.selections if name == path]
        if (last := max(last for _, last in ranges)) > count:
            raise ReviewError(f"Line {last} is past the end of {path}.", f"It has {count} lines: choose among those.")
        if not comparison.paths or any(
            limit == "." or f"{path}/".startswith(f"{limit}/") for limit in comparison.paths
        ):
            yield FileChange(path, "selected", diff.selected(ranges, count))
