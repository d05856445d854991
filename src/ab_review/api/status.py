"""Where a branch stands, with no model."""

from pathlib import Path

from ab_review.api.findings import open_findings
from ab_review.api.hooks import jobs_of
from ab_review.api.setup import Caller
from ab_review.git.repo import Repo
from ab_review.records.background import BranchStatus


def branch_status(folder: Path | None, caller: Caller) -> BranchStatus:
    """Its open findings, and the reviews that are under way, died, or have finished since the last commit."""
    with Repo(folder) as repo:
        branch = repo.branch()
        reviews = jobs_of(repo, branch)  # first, so that one listed as finished has its findings listed too
        return BranchStatus(branch=branch, findings=open_findings(repo, caller), reviews=reviews)
