"""What earlier reviews left for this one, and what it leaves for later ones."""

from collections.abc import Sequence
from functools import cached_property

from ab_review.config import Settings
from ab_review.git.capture import Change
from ab_review.records.base import from_data, to_data
from ab_review.records.tracking import TRACKING_VERSION, ReviewedPatches, TrackedFinding
from ab_review.review.branch_file import BranchFile
from ab_review.review.reviewed import Patch, Remainder, patches_of, remainder
from ab_review.review.run import Reviewed
from ab_review.store import Store, content_key

_MOST_REVIEWS_OF_A_PATCH = 4


class History:
    def __init__(self, change: Change, settings: Settings, store: Store) -> None:
        self._change, self._settings, self._store = change, settings, store
        branch = change.comparison.branch
        self._branch_file = BranchFile(change.snapshot.repo, store, branch) if branch else None

    @cached_property
    def patches(self) -> list[Patch]:
        return patches_of(self._change.snapshot.repo, self._change.comparison)

    def remainder(self, models: list[str]) -> Remainder:
        """Only a push goes by the reviews that its commits have had."""
        if self._change.comparison.kind != "push" or self._settings.no_cache or not self.patches:
            return Remainder(self._change.comparison, [])
        return remainder(self._change, self.patches, models, self._reviews_of)

    def tracked(self, more: Sequence[TrackedFinding]) -> list[TrackedFinding]:
        """The branch's findings, and those of `more` that it does not know."""
        found = {entry.finding.key: entry for entry in more}
        for entry in self._branch_file.read() if self._branch_file else []:
            found[entry.finding.key] = entry
        return list(found.values())

    def remember(self, reviewed: Reviewed) -> None:
        """Raises `OSError`."""
        if self._branch_file:
            self._branch_file.update(reviewed.tracked)
        review = self.as_reviewed(reviewed)
        for key in review.patches if review else []:
            assert review
            others = [each for each in self._reviews_of(key) if (each.patches, each.models) != (review.patches, review.models)]
            self._store.reviewed.put(_cache_key(key), to_data([review, *others][:_MOST_REVIEWS_OF_A_PATCH]))

    def as_reviewed(self, reviewed: Reviewed) -> ReviewedPatches | None:
        """None unless the advocates read all of it and every strong quote held."""
        report = reviewed.report
        if report.errors or any(item.strong_unverified for item in report.evidence):
            return None
        if report.scope.old_tree == report.scope.new_tree:
            return None
        standing = [each for each in reviewed.tracked if not each.abandoned and not each.finding.earlier]
        return ReviewedPatches(
            patches=[patch.key for patch in self.patches],
            models=list(report.models.values()),
            left_out=[file.path for file in report.files if not file.reviewed],
            findings=[*reviewed.for_the_push, *standing],
        )

    def _reviews_of(self, key: str) -> list[ReviewedPatches]:
        return from_data(self._store.reviewed.get(_cache_key(key)) or [], list[ReviewedPatches])


def _cache_key(patch: str) -> str:
    return content_key(TRACKING_VERSION, patch)
