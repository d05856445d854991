"""A report as remarks on lines of the new version, which is all that GitHub, GitLab and SARIF viewers show.

To them an empty list is a pass, so a failed quote that shuts the gate and a review that broke off are remarks too.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ab_review.evidence import gate
from ab_review.evidence.check import Item, digest
from ab_review.evidence.gate import Report
from ab_review.render.review import hunks, wording
from ab_review.render.safe import one_line

RULES = {
    "critical": "A critical finding that the judge upheld",
    "major": "A major finding that the judge upheld",
    "minor": "A minor finding that the judge upheld",
    "nit": "A nit that the judge upheld",
    "not-judged": "A verified quote against the change, on which no judge ruled",
    "unverified": "A reviewer's strong evidence did not hold",
    "not-reviewed": "Some or all of the change was not reviewed",
}


class Place(NamedTuple):
    path: str
    first: int
    last: int


@dataclass(frozen=True)
class Annotation:
    rule: str
    place: Place
    title: str
    paragraphs: tuple[str, ...]
    fingerprint: str
    fails: bool = False  # it is a reason why the run does not exit 0
    waiver: str | None = None

    @property
    def level(self) -> str:
        """In SARIF's words."""
        if self.fails:
            return "error"
        return "note" if self.waiver is not None or self.rule in ("minor", "nit") else "warning"


def annotations(report: Report) -> list[Annotation]:
    """Those that fail the run come first, since GitHub shows only a few. Their text is on one line and printable."""
    every = [*_gaps(report), *_findings(report), *_failed_quotes(report), *_unjudged(report)]
    seen, result = Counter[str](), []
    for each in sorted(every, key=lambda each: not each.fails):
        # Forges fold remarks with one fingerprint into one, and two findings may quote the same code.
        seen[each.fingerprint] += 1
        fingerprint = f"{each.fingerprint}:{seen[each.fingerprint]}"
        paragraphs = tuple(filter(None, map(one_line, each.paragraphs)))
        result.append(replace(each, fingerprint=fingerprint, paragraphs=paragraphs))
    return result


def _findings(report: Report) -> Iterator[Annotation]:
    for finding in gate.findings_of(report):
        item = finding.item
        yield Annotation(
            finding.severity,
            _quoted_place(report, item),
            f"{item['id']} {finding.severity}" + ", waived" * finding.waived,
            (*_case(item, finding.reason), *(f"({remark})" for remark in wording.remarks(finding))),
            item["fingerprint"],
            fails=item["id"] in report["gate"]["blocking"],
            waiver=one_line(item["waiver"]["reason"]) if finding.waived else None,
        )


def _unjudged(report: Report) -> Iterator[Annotation]:
    for item in wording.unjudged(report):
        title = f"{item['id']} not judged"
        yield Annotation("not-judged", _quoted_place(report, item), title, _case(item, ""), item["fingerprint"])


def _failed_quotes(report: Report) -> Iterator[Annotation]:
    for item in gate.evidence_of(report, "pro", "con"):
        if item["id"] in report["gate"]["unverified"]:
            text = (
                f"A reviewer's strong evidence did not hold ({item['status']}, {item['file']}): {item['reason']}.",
                "That is the reviewer's failure, not the change's. Run the review again.",
            )
            place = _some_place([file for file in report["files"] if file["path"] == item["file"]] or report["files"])
            yield Annotation("unverified", place, f"{item['id']} UNVERIFIED", text, item["fingerprint"], fails=True)


def _gaps(report: Report) -> Iterator[Annotation]:
    missed = list(filter(wording.missed, report["files"]))
    for error in report["errors"]:
        files = [file for file in missed if error["cause"] in file["reason"]] or missed
        shown, more = wording.some([file["path"] for file in files], 12)
        text = (f"{error['cause']} {error['remedy']}", f"Not reviewed: {', '.join(shown)}{more}" if shown else "")
        # Tied to the tree, so that GitLab does not hide it as an old remark that the target branch has too.
        fingerprint = digest(["not-reviewed", report["scope"]["new_tree"]])
        place = _some_place(files or report["files"])
        yield Annotation("not-reviewed", place, "NOT REVIEWED", text, fingerprint, fails=True)


def _case(item: Item, ruling: str) -> tuple[str, ...]:
    old = f"On line {item['found_line']} of the old version." if item["version"] == "old" else ""
    labelled = (f"{name}: {text}" for name, text in (("Judge", ruling), ("Fix", item.get("fix", ""))) if text.strip())
    return item["argument"], old, *labelled


def _quoted_place(report: Report, item: Item) -> Place:
    if item["version"] == "new":
        return Place(item["file"], item["found_line"], item["end_line"])
    file = next((each for each in report["files"] if item["file"] in (each["path"], each.get("old_path"))), None)
    if file is None:
        return Place(item["file"], item["found_line"], item["end_line"])
    line = hunks.now_at(file["diff"], item["found_line"]) if "diff" in file else 1
    return Place(file["path"], line, line)


def _some_place(files: list[Item]) -> Place:
    """For a remark with no line of its own: the first changed line, as forges hide what is outside the diff."""
    file = min(files, key=lambda each: (each.get("change") == "deleted", "diff" not in each), default={"path": "."})
    line = next((row.new for row in hunks.rows(file.get("diff", "")) if row.mark == "+"), 1)
    return Place(file["path"], line, line)
