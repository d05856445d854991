"""A GitLab Code Quality report."""

from ab_review.evidence.check import digest
from ab_review.evidence.gate import Report
from ab_review.render.json import dump
from ab_review.render.review import wording
from ab_review.render.review.annotations import Annotation, Place, annotations

_SEVERITIES = {"critical": "critical", "major": "major", "minor": "minor", "nit": "info", "not-judged": "minor"}


def render(report: Report) -> str:
    return dump([_entry(each) for each in annotations(report) or _all_left_out(report)])


def _entry(annotation: Annotation) -> dict[str, object]:
    path, first, last = annotation.place
    return {
        "description": f"{annotation.title}: {' '.join(annotation.paragraphs)}",
        "check_name": f"ab-review/{annotation.rule}",
        "fingerprint": annotation.fingerprint,
        "severity": _severity(annotation),
        "location": {"path": path, "lines": {"begin": first, "end": last}},
    }


def _severity(annotation: Annotation) -> str:
    if annotation.waiver is not None:
        return "info"
    return _SEVERITIES.get(annotation.rule, "blocker" if annotation.fails else "info")


def _all_left_out(report: Report) -> list[Annotation]:
    """This format has no other place to say that files changed and no model read them."""
    if report["status"] != "nothing" or not report["files"]:
        return []
    label, detail = wording.verdict(report)
    place, fingerprint = Place(report["files"][0]["path"], 1, 1), digest(["nothing", report["scope"]["new_tree"]])
    return [Annotation("nothing-to-review", place, label, (detail,), fingerprint)]
