"""The work behind `ab_review`, `cross_review` and `verify_evidence`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from ab_review.config import Settings
from ab_review.cross.run import cross_review
from ab_review.errors import ReviewError
from ab_review.evidence import gate
from ab_review.forge.scope import Target, open_target
from ab_review.git.capture import capture
from ab_review.git.repo import Repo
from ab_review.git.scopes import Scope
from ab_review.mcp.jobs import Job, Result
from ab_review.models.choose import Chooser
from ab_review.models.session import Session
from ab_review.review.citations import read_citations
from ab_review.review.run import Review
from ab_review.review.verify import Verifier
from ab_review.store import Store

_NEEDS = {"range": "A..B", "lines": "FILE:10-40", "pr": "its URL"}


class LoadSettings(Protocol):
    def __call__(self, repo: Repo, flags: Mapping[str, Any], policy: str | None = None) -> Settings: ...


def scope_of(kind: str, target: str | list[str] | None, paths: list[str] | None) -> Scope:
    values = tuple(filter(None, target if isinstance(target, list) else [target]))
    if kind in _NEEDS and not values:
        raise ReviewError(f"The scope `{kind}` needs a `target`.", f"Give {_NEEDS[kind]}.")
    if len(values) > {"staged": 0, "unstaged": 0, "lines": len(values)}.get(kind, 1):
        raise ReviewError(f"That is too many targets for the scope `{kind}`.", "To name files, use `paths`.")
    return Scope(kind, values, tuple(paths or ()))


def review(job: Job, load: LoadSettings, folder: Path, scope: Scope, flags: Mapping[str, Any]) -> Result:
    with (
        open_target(scope, folder, job.note, comments=False) as target,
        _talking(job, load, target, flags) as (session, chooser, store),
    ):
        change = capture(target.repo, target.comparison, session.settings)
        report = Review(change, session, chooser.review_seats, store.memory).run()
        if report["status"] != "nothing" and not job.cancelled:
            try:
                store.save(report)
            except OSError as error:
                job.note(f"The review could not be stored: {error.strerror}.")
        return report


def cross(job: Job, load: LoadSettings, folder: Path, scope: Scope, flags: Mapping[str, Any]) -> Result:
    with open_target(scope, folder, job.note) as target, _talking(job, load, target, flags) as (session, chooser, _):
        return cross_review(target, session, chooser.pair, folder)


def verify(folder: Path, evidence: object, staged: bool, rev: str | None) -> Result:
    if staged and rev:
        raise ReviewError("`staged` and `rev` name different snapshots.", "Give one.")
    text = evidence if isinstance(evidence, str) else json.dumps(evidence)
    citations = read_citations("`evidence`", text.encode(errors="replace"))
    with Verifier(folder, staged, rev) as verifier:
        items = verifier.check(citations)
    notice = {"notice": citations.notice} if citations.notice else {}
    return {"passed": not any(map(gate.strong_unverified, items)), "evidence": items} | notice


@contextmanager
def _talking(
    job: Job, load: LoadSettings, target: Target, flags: Mapping[str, Any]
) -> Iterator[tuple[Session, Chooser, Store]]:
    settings = load(target.repo, flags, target.comparison.policy)
    store = Store(target.repo.common_dir, target.repo.git_dir)
    with Session(settings, store.cache, job) as session:
        job.on_cancel(session.close)
        yield session, Chooser(settings, note=job.note, seconds_left=session.seconds_left), store
