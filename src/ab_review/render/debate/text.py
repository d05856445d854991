"""A debate's report for a terminal, the answer first."""

import shutil
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from ab_review.render.debate import wording
from ab_review.render.debate.wording import Report
from ab_review.render.safe import one_line
from ab_review.render.terminal import Page

_WIDEST_TABLE = 120


def render(report: Report, stream: TextIO | None = None) -> str:
    page = Page(stream)
    if advice := report["recommendation"]:
        page.line((f"{wording.advice_title(report)}: {one_line(advice['text'])}", "bold"))
        for number, step in enumerate(wording.steps(report), 1):
            page.line(f"{number}. {one_line(step)}", indent=2, hang=3)
        page.field("Confidence", f"{advice['confidence']}. {advice['confidence_reason']}")
    page.line((wording.outcome(report), "green" if report["outcome"] == "consensus" else "yellow"))
    for sentence in wording.favour(report):
        page.line(one_line(sentence))
    _section(page, "Consensus", wording.consensus(report))
    columns = shutil.get_terminal_size().columns if stream and stream.isatty() else None
    _disagreements(page, report["disagreements"], columns)
    _section(page, "Positions changed", wording.changes(report))
    _section(page, "Open questions", report["open_questions"])
    for title, entries in wording.sources(report).items():
        _sources(page, title, entries)
    _section(page, "Sources, not checked", report["unchecked_sources"])
    page.gap()
    for note in report["notes"]:
        page.line((one_line(note), "yellow"))
    page.line((wording.decision(report), "bold"), wrap=False)
    page.line((f"{report['folder']}/summary.md", "dim"), wrap=False)
    page.line((wording.footer(report), "dim"))
    return page.finish()


def _section(page: Page, title: str, entries: list[str]) -> None:
    if entries:
        page.gap()
        page.line((title, "bold"))
    for entry in entries:
        page.line(f"- {one_line(entry)}", indent=2)


def _sources(page: Page, title: str, entries: list[wording.Cited]) -> None:
    if entries:
        page.gap()
        page.line((title, "bold"))
    for entry in entries:
        page.line(f"- {one_line(f'{entry.place} {entry.remark}')}", indent=2)
        for output in entry.outputs:
            page.line(f"- {one_line(output)}", indent=4)


def _disagreements(page: Page, points: list[Report], columns: int | None) -> None:
    if points:
        page.gap()
        page.line(("Remaining disagreements", "bold"))
        rows = [["Point", "Side A", "Side B"]]
        rows += [[wording.disputed(point), wording.view(point, "A"), wording.view(point, "B")] for point in points]
        rows = [[one_line(cell) for cell in row] for row in rows]
        # For a pipe each row is one line, so that it can be searched.
        for line in _boxed(rows, min(columns, _WIDEST_TABLE)) if columns else (f"  {' | '.join(row)}" for row in rows):
            page.line(line, hang=0)


def _boxed(rows: list[list[str]], width: int) -> list[str]:
    columns = (Column(name, ratio=1, overflow="fold") for name in rows[0])
    table = Table(*columns, box=box.SQUARE, show_lines=True, expand=True)
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    console = Console(width=width, height=25, color_system=None, force_terminal=False)
    with console.capture() as captured:
        console.print(table)
    return captured.get().splitlines()
