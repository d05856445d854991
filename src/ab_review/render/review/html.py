"""One self-contained page: the verdict, then the diff with each side's evidence at its lines. It has no script."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ab_review.evidence import gate
from ab_review.evidence.check import VERIFIED, Item
from ab_review.evidence.gate import Report
from ab_review.render.review import hunks, wording
from ab_review.render.review.highlight import highlighter
from ab_review.render.safe import BRACKETED_COMMAND, one_line

_MOST_HIGHLIGHTED = 5_000  # changed lines


@dataclass(frozen=True)
class Card:
    """A verified item, with what became of it."""

    item: Item
    side: str
    standing: str  # a severity if it was upheld against the change
    ruling: str
    remarks: list[str]

    def covers(self, row: hunks.Row) -> bool:
        number, absent = (row.old, "+@") if self.item["version"] == "old" else (row.new, "-@")
        return row.mark not in absent and bool(self.item["found_line"] <= number <= self.item["end_line"])


@dataclass(frozen=True)
class Line:
    row: hunks.Row
    quoted_by: set[str] = field(default_factory=set)
    cards: list[Card] = field(default_factory=list)


def render(report: Report) -> str:
    cards = list(_cards(report))
    diffs = [(file, _lines(file, cards)) for file in report["files"] if "diff" in file or file["reviewed"]]
    placed = {card.item["id"] for _, lines in diffs for line in lines for card in line.cards}
    small = sum(len(lines) for _, lines in diffs) <= _MOST_HIGHLIGHTED
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "page"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    page = environment.get_template("report.html").render(
        report=report,
        wording=wording,
        findings=gate.findings_of(report),
        cards=cards,
        diffs=diffs,
        elsewhere=[card for card in cards if card.item["id"] not in placed],
        as_it_is=highlighter(""),
        highlighter=lambda path: highlighter(path if small else ""),
    )
    return BRACKETED_COMMAND.sub("#&#35;", page)


def _printable(value: object) -> object:
    """No value brings a line break or a control character with it. The template escapes it afterwards."""
    return value if isinstance(value, Markup) else one_line(str(value))


def _cards(report: Report) -> Iterator[Card]:
    findings = gate.findings_of(report)
    upheld = {each.item["id"]: each for each in findings}
    originals = {name: each.item["id"] for each in findings for name in each.same_as}
    rulings = {ruling["id"]: ruling for ruling in (report["judgment"] or {}).get("rulings", [])}
    for side in ("con", "pro"):
        for item in (each for each in gate.evidence_of(report, side) if each["status"] == VERIFIED):
            ruling = rulings.get(item["id"])
            if finding := upheld.get(item["id"]):
                standing = "waived" if finding.waived else finding.severity
                yield Card(item, side, standing, finding.reason, wording.remarks(finding))
            elif item["id"] in originals:
                yield Card(item, side, f"same as {originals[item['id']]}", "", [])
            elif ruling:
                yield Card(item, side, "upheld" if ruling["upheld"] else "not upheld", ruling["reason"], [])
            else:
                yield Card(item, side, "not judged" if side == "con" else "", "", [])


def _lines(file: Item, cards: list[Card]) -> list[Line]:
    """A card goes under the last line of its quote, if the diff shows all of that quote."""
    lines = [Line(row) for row in hunks.rows(file.get("diff", ""))]
    for card in cards:
        if card.item["file"] == file["path"]:
            quoted = [line for line in lines if card.covers(line.row)]
            for line in quoted:
                line.quoted_by.add(card.side)
            if len(quoted) > card.item["end_line"] - card.item["found_line"]:
                quoted[-1].cards.append(card)
    return lines
