"""The report itself."""

from ab_review.evidence.gate import Report
from ab_review.render.json import dump


def render(report: Report) -> str:
    return dump(report)
