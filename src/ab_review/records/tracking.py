"""What is remembered of a branch's or a pull request's findings between reviews."""

from ab_review.records.base import Record
from ab_review.records.findings import Finding

TRACKING_VERSION = 1


class ChangedLine(Record, frozen=True):
    """A line that the faulty change added or removed. Counting it in a tree tells whether the change is there."""

    file: str
    digest: str
    count_before: int
    added: bool


class TrackedFinding(Record, frozen=True, kw_only=True):
    finding: Finding
    report: str  # the id of the report that first raised it
    changed_lines: list[ChangedLine] = []
    blob_before: str = ""  # its file before the fault came in
    upheld_tree: str = ""  # the tree, and its file's blob, in which it was last found
    upheld_blob: str = ""
    fixed_blob: str = ""
    abandoned: bool = False  # kept in case the change comes back, as from a stash
    proof_due: bool = False  # it was last decided without a run of its proof


class BranchFindings(Record, frozen=True):
    format_version: int = TRACKING_VERSION
    branch: str = ""
    findings: list[TrackedFinding] = []
