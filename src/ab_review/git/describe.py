"""A change as reports and notes describe it."""

from ab_review.git.change import Comparison, FileChange
from ab_review.records.report import FileEntry, ReviewedScope


def describe_scope(comparison: Comparison, pr: str | None = None) -> ReviewedScope:
    return ReviewedScope(
        kind=comparison.kind,
        old_tree=comparison.old_tree,
        new_tree=comparison.new_tree,
        description=comparison.description,
        branch=comparison.branch,
        paths=list(comparison.paths),
        pr=pr,
    )


def describe_file(file: FileChange, reason: str | None) -> FileEntry:
    """`reason` says why it was not reviewed."""
    added = removed = None
    if file.hunks:
        added, removed = file.count("+"), file.count("-")
    return FileEntry(file.path, not reason, file.kind, reason or None, file.old_path, added, removed)
