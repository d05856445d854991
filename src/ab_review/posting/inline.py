"""The inline comments: one for each serious finding, written once, and marked when the finding closes or returns."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ab_review.forge import markers
from ab_review.forge.interface import InlineDraft, PostedComment, Poster
from ab_review.forge.refusals import Denied
from ab_review.posting import placement
from ab_review.posting.diff import PullDiff
from ab_review.records.base import Record
from ab_review.records.findings import Finding
from ab_review.records.report import ReviewedScope
from ab_review.records.scales import at_least
from ab_review.render.comments.finding import Suggestion, can_suggest, closed_comment, open_comment

_OPEN = "open"
_GONE = "gone"


class InlineComments(Record, frozen=True):
    poster: Poster
    url: str
    head: str
    posted: dict[str, PostedComment]  # by the key of its finding

    def drafts(self, findings: Iterable[Finding], diff: PullDiff, scope: ReviewedScope) -> Iterator[InlineDraft]:
        """For those that need a comment, have none yet and lie in the diff."""
        for finding in findings:
            serious = finding.blocks or at_least(finding.severity, "major")
            if finding.standing and serious and finding.key not in self.posted:
                yield from self._draft(finding, diff, scope)

    def update(self, finding: Finding, gone: bool = False) -> None:
        """Bring its comment, if it has one, into line with its state. `gone`: its change was taken out."""
        comment = self.posted.get(finding.key)
        standing = _OPEN if finding.standing else finding.state
        if gone:
            standing = _GONE
        if not comment or markers.read_finding(comment.body) == (finding.key, standing):
            return
        body = closed_comment(finding, self.head, gone)
        if standing == _OPEN:
            body = open_comment(finding, self.url)
        self.poster.edit_inline(comment, f"{markers.finding(finding.key, standing)}\n{body}")
        with suppress(Denied):  # on GitHub it takes a permission that a review should not have
            self.poster.resolve(comment, standing != _OPEN)

    def _draft(self, finding: Finding, diff: PullDiff, scope: ReviewedScope) -> Iterator[InlineDraft]:
        marker = markers.finding(finding.key, _OPEN)
        place = placement.at_patch(finding, diff, scope)
        fence = place and self.poster.suggestion_fence(place.position)
        if place and fence and place.suggested is not None and can_suggest(place.suggested):
            body = open_comment(finding, self.url, Suggestion(fence, place.suggested))
        elif place := placement.at_quote(finding, diff, scope):
            body = open_comment(finding, self.url)
        else:
            return
        yield InlineDraft(finding.key, place.position, f"{marker}\n{body}")
