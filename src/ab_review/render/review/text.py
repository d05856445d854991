"""The report for a terminal: the verdict first, and a small change on one screen."""

from typing import TextIO

from ab_review.evidence import gate
from ab_review.evidence.check import VERIFIED, Item
from ab_review.evidence.gate import Report
from ab_review.render.review import wording
from ab_review.render.review.terminal import SEVERITY_STYLES, Page
from ab_review.render.safe import one_line

_STYLES = {"bad": "red", "doubtful": "yellow", "good": "green", "neutral": "blue"}
_MOST_PATHS = 12


def render(report: Report, stream: TextIO | None = None) -> str:
    """With the `stream` that it is for, wrapped and coloured to suit."""
    page = Page(stream)
    label, detail = wording.verdict(report)
    if report["status"] == "nothing":
        page.line(("ab-review: nothing to review", "bold"), f" ({detail})")
    else:
        page.line((label, f"bold {_STYLES[wording.tone(report)]}"), (f": {detail}", "bold"))
    page.line((wording.scope(report), "dim"))
    for error in report["errors"]:
        page.line((one_line(error["cause"]), "yellow"), f" {error['remedy']}")
    for finding in gate.findings_of(report):
        _finding(page, finding.item, finding.severity, finding.reason, wording.remarks(finding))
    for item in wording.unjudged(report):
        _finding(page, item, "not judged", "", [])
    page.gap()
    _sides(page, report)
    page.gap()
    _conclusion(page, report)
    return page.finish()


def _finding(page: Page, item: Item, severity: str, ruling: str, remarks: list[str]) -> None:
    page.gap()
    style = "dim" if "waiver" in item else SEVERITY_STYLES.get(severity, "yellow")
    page.line((f"{item['id']} {severity}", style), "  ", (wording.place(item), "bold"), *(f"  [{r}]" for r in remarks))
    page.code(item["file"], item["lines"])
    page.line(one_line(item["argument"]), indent=2, hang=0)
    page.field("Judge", ruling, indent=2)
    if len(fix := wording.fix_lines(item)) > 1:
        page.line(("Fix:", "bold"), indent=2)
        for line in fix:
            page.line(line.expandtabs(4), indent=4)
    else:
        page.field("Fix", "".join(fix), indent=2)


def _sides(page: Page, report: Report) -> None:
    for side in ("pro", "con"):
        if reply := report[side]:
            verified = [item for item in reply["evidence"] if item["status"] == VERIFIED]
            best = min(verified, key=lambda item: gate.STRENGTHS.index(item["strength"]), default=None)
            where = f" [{wording.place(best)}]" if best else ""
            page.field(f"{side.title()}, strongest", reply["strongest_point"] + where)
            page.field(f"{side.title()}, weakest", reply["weakest_point"])
    page.bullets("They disagree", (report["judgment"] or {}).get("disagreements", []))
    page.bullets("Not upheld", (f"{item['id']} {wording.place(item)}: {why}" for item, why in wording.rejected(report)))
    page.bullets("Quotes that did not hold", wording.failed_quotes(report))


def _conclusion(page: Page, report: Report) -> None:
    if judgment := report["judgment"]:
        page.line((f"{wording.recommendation(report)} ", "bold"), one_line(judgment["summary"]))
        page.bullets("To do", judgment["actions"])
    for notice in wording.notices(report):
        page.line((one_line(notice), "yellow"))
    for heading, paths in wording.left_out(report):
        shown, more = wording.some(paths, _MOST_PATHS)
        page.field(heading, ", ".join(shown) + more)
    if steps := wording.next_steps(report):
        page.gap()
        page.line(("To go on:", "bold"))
        for name, how in steps:
            page.line((f"{name:<8}", "bold"), how, indent=2, hang=8, wrap=not how.startswith("git "))
    if report["status"] != "nothing":
        page.line((wording.footer(report), "dim"))
