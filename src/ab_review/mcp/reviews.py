"""The work behind `ab_review`, `cross_review` and `verify_evidence`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ab_review import api
from ab_review.api.cross_reviews import run_cross
from ab_review.api.reviews import review_scope
from ab_review.api.setup import Caller
from ab_review.git.scopes import Scope
from ab_review.mcp.jobs import Job, Result


def review(job: Job, folder: Path, scope: Scope, flags: Mapping[str, Any]) -> Result:
    return review_scope(scope, folder, flags, _caller(job)).to_dict()


def cross(job: Job, folder: Path, scope: Scope, flags: Mapping[str, Any]) -> Result:
    return run_cross(scope, folder, flags, _caller(job))[0].to_dict()


def verify(folder: Path, evidence: Any, staged: bool, rev: str | None) -> Result:
    return api.verify(evidence, repo=folder, staged=staged, rev=rev).to_dict()


def _caller(job: Job) -> Caller:
    return Caller(job, warn=job.note, on_cancel=job.on_cancel, has_cancelled=lambda: job.cancelled)
