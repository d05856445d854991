"""A cross-review's result, for a terminal."""

from typing import TextIO

from ab_review.cross.result import Result, having, place, positions, why_open
from ab_review.evidence.check import Item
from ab_review.evidence.gate import SEVERITIES
from ab_review.render.review.terminal import SEVERITY_STYLES, Page
from ab_review.render.review.wording import count, usage
from ab_review.render.safe import one_line


def render(result: Result, stream: TextIO | None = None) -> str:
    page = Page(stream)
    _headline(page, result)
    groups = {
        "Agreed": having(result, "agreed"),
        "Human decision needed": having(result, "human_decision"),
        "Unresolved": having(result, "disputed", "unanswered", "never_seen"),
    }
    for title, findings in groups.items():
        if findings:
            page.gap()
            page.line((title, "bold"))
        for finding in findings:
            _finding(page, result, finding)
    page.gap()
    page.bullets("Withdrawn", (f"{each['id']} {place(each)}" for each in having(result, "withdrawn")))
    page.bullets("Unverified, not counted", (f"{i['id']} {i['status']} {place(i)}" for i in result["unverified"]))
    page.bullets("Left out", (f"{each['path']} ({each['reason']})" for each in result["files"] if not each["reviewed"]))
    if result["advisory"]:
        page.line("This review is advisory: the embedded model is small, and its arguments are often wrong.")
    for error in result["errors"]:
        page.field("Stopped", f"{error['cause']} {error['remedy']}")
    if result["note"]:
        page.line((usage(result["usage"]), "dim"))
    # Outside the page, which would wrap a long path.
    places = {"Daily note": result["daily_note"], "Note": result["note"]}
    return page.finish() + "".join(f"{name}: {path}\n" for name, path in places.items() if path)


def _headline(page: Page, result: Result) -> None:
    counts = result["counts"]
    tally = f"{counts['agreed']} agreed, {counts['human_decision']} for a person to decide"
    tally += f", {counts['unresolved']} unresolved" * bool(counts["unresolved"])
    match result["status"]:
        case "nothing":
            why = "every changed file is left out" if result["files"] else "there are no changes"
            page.line(("NOTHING TO REVIEW", "bold"), f": {why}")
        case "incomplete":
            page.line(
                ("INCOMPLETE", "bold yellow"), ": this is not a pass", ". Run again to resume" * bool(result["note"])
            )
        case "blocked":
            gate = result["gate"]
            reached = f"{', '.join(gate['blocking'])} agreed at --fail-on {','.join(gate['fail_on'])}"
            page.line(("BLOCKED", "bold red"), f": {reached}; {tally}")
        case _:
            page.line(("COMPLETE", "bold"), f": {tally}")
    if result["turns"]:
        names = " and ".join(reviewer["name"] for reviewer in result["reviewers"])
        page.line(f"{names} reviewed {result['scope']['description']} in {count(result['rounds'], 'round')}")
        page.line("Findings: " + ", ".join(f"{counts[name]} {name}" for name in SEVERITIES))


def _finding(page: Page, result: Result, finding: Item) -> None:
    severity = (finding["severity"], SEVERITY_STYLES[finding["severity"]])
    page.line(f"{finding['id']} ", severity, f" {place(finding)}: {one_line(finding['argument'])}", indent=2)
    if finding["severity"] in ("critical", "major"):
        page.code(finding["file"], finding["lines"], indent=4)
    if finding["outcome"] == "agreed":
        page.field("Fix", finding.get("fix", ""), indent=4)
    elif finding["outcome"] == "human_decision":
        for name, stance in positions(finding).items():
            page.field(
                f"{'Change it' if stance['stance'] == 'agree' else 'Leave it'} ({name})", stance["reason"], indent=4
            )
    else:
        page.field("Not agreed", why_open(result, finding), indent=4)
