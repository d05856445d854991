"""What is remembered between reviews: a branch's or a pull request's findings, and which commits were reviewed."""

from ab_review.records.base import Record
from ab_review.records.findings import Finding

TRACKING_VERSION = 1


class ChangedLine(Record, frozen=True):
    """A line that a change added or removed. Counting it in another tree tells whether that change is there."""

    digest: str
    count_before: int
    added: bool
    quoted: bool  # by the finding


class FaultyEdit(Record, frozen=True):
    """The run of changed lines that a finding is about."""

    file: str
    old_file: str
    blob_before: str
    lines: list[ChangedLine]


class TrackedFinding(Record, frozen=True, kw_only=True, omit_defaults=True):
    finding: Finding  # as it stood when it was last found to be there
    report: str  # the id of the report that first raised it
    first_quote: str = ""
    first_removed: bool = False  # that quote was of removed lines
    edits: list[FaultyEdit] = []  # the one that brought it in, then each rewrite that left it in
    upheld_tree: str = ""  # the tree, and its file's blob, in which it was last found
    upheld_blob: str = ""
    fixed_tree: str = ""
    fixed_blob: str = ""
    fixed_in_place: bool = False  # the fix left the quoted lines as they were
    abandoned: bool = False  # it is kept in case the change comes back, as from a stash
    proof_due: bool = False  # it was last decided without a run of its proof
    provisional: bool = False  # the judge made little or nothing of it, without a run of its proof


class BranchFindings(Record, frozen=True):
    format_version: int
    branch: str
    findings: list[TrackedFinding]


class ReviewedPatches(Record, frozen=True):
    """A complete review of one commit, or of several as one change. A rebase leaves the keys of patches alone."""

    patches: list[str]
    models: list[str]  # empty if there was nothing to show to one
    left_out: list[str]
    findings: list[TrackedFinding] = []
