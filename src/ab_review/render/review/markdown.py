"""The report as Markdown, for a pull request's comment or a job summary. Each function yields whole blocks."""

from collections.abc import Iterable, Iterator

from ab_review.evidence import gate
from ab_review.evidence.check import VERIFIED, Item
from ab_review.evidence.gate import Report
from ab_review.render.review import wording
from ab_review.render.safe import backticks, inert, markdown, markdown_code, visible

_MOST_PATHS = 50


def render(report: Report) -> str:
    blocks = [*_verdict(report), *_findings(report), *_sides(report), *_loose_ends(report)]
    return inert("\n\n".join(filter(None, blocks)) + "\n")


def _verdict(report: Report) -> Iterator[str]:
    label, detail = wording.verdict(report)
    yield f"## {label}: {markdown(detail)}"
    yield markdown(wording.scope(report))
    for error in report["errors"]:
        yield f"> **Not reviewed.** {markdown(error['cause'])} {markdown(error['remedy'])}"
    if judgment := report["judgment"]:
        yield f"**{wording.recommendation(report)}** {markdown(judgment['summary'])}"
        yield "\n".join(f"- [ ] {markdown(action)}" for action in judgment["actions"] if action.strip())
    yield from (f"> {markdown(notice)}" for notice in wording.notices(report))


def _findings(report: Report) -> Iterator[str]:
    for finding in gate.findings_of(report):
        yield from _finding(finding.item, finding.severity, finding.reason, wording.remarks(finding))
    for item in wording.unjudged(report):
        yield from _finding(item, "not judged", "", [])


def _finding(item: Item, severity: str, ruling: str, remarks: list[str]) -> Iterator[str]:
    yield f"### {item['id']} {severity}: {markdown_code(wording.place(item))}"
    yield _code(item["lines"])
    yield markdown(item["argument"])
    fix = wording.fix_lines(item)
    yield _fields({"Judge": ruling, "Fix": fix[0] if len(fix) == 1 else "", "Note": "; ".join(remarks)})
    if len(fix) > 1:
        yield "**Fix:**"
        yield _fenced(f"  {line}" for line in fix)  # indented, so that no line is a quick action


def _code(lines: list[Item]) -> str:
    width = max((len(str(line["number"])) for line in lines), default=0)
    rows = (f"{'-' if line['removed'] else ' '} {line['number']:>{width}} │ {line['text']}" for line in lines)
    return _fenced(rows, "diff")


def _fenced(lines: Iterable[str], language: str = "text") -> str:
    code = "\n".join(map(visible, lines))
    fence = backticks(code, least=3)
    return f"{fence}{language}\n{code}\n{fence}"


def _sides(report: Report) -> Iterator[str]:
    for side in ("pro", "con"):
        if reply := report[side]:
            yield f"### {side.title()}"
            yield markdown(reply["position"])
            yield _fields({"Strongest": reply["strongest_point"], "Weakest": reply["weakest_point"]})
            if side == "pro":  # Con's items are the findings above, or not upheld below
                verified = [item for item in reply["evidence"] if item["status"] == VERIFIED]
                yield from _section("Pro's evidence", (_cited(item, item["argument"]) for item in verified))
    yield from _section("They disagree", map(markdown, (report["judgment"] or {}).get("disagreements", [])))
    yield from _section("Not upheld", (_cited(item, why) for item, why in wording.rejected(report)))
    yield from _section("Quotes that did not hold", map(markdown, wording.failed_quotes(report)))


def _loose_ends(report: Report) -> Iterator[str]:
    for heading, paths in wording.left_out(report):
        shown, more = wording.some(paths, _MOST_PATHS)
        yield f"**{markdown(heading)}:** {', '.join(map(markdown_code, shown))}{more}"
    # These are our own words, and their backticks are meant.
    steps = wording.next_steps(report)
    yield from _section("To go on", (f"**{name}:** {f'`{how}`' if how[:4] == 'git ' else how}" for name, how in steps))
    if report["status"] != "nothing":
        yield "---"
        yield markdown(f"ab-review · {wording.seats(report)} · {wording.footer(report)}")


def _cited(item: Item, text: str) -> str:
    return f"{item['id']} {markdown_code(wording.place(item))}: {markdown(text)}"


def _fields(fields: dict[str, str]) -> str:
    return "\n".join(f"- **{name}:** {markdown(text)}" for name, text in fields.items() if text.strip())


def _section(title: str, entries: Iterable[str]) -> Iterator[str]:
    if listed := "\n".join(f"- {entry}" for entry in entries if entry):
        yield f"### {title}"
        yield listed
