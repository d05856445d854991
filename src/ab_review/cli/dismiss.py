"""`git ab-review dismiss`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from ab_review.cli.streams import emit
from ab_review.errors import ReviewError
from ab_review.evidence import gate
from ab_review.evidence.waivers import waiver_for
from ab_review.git.left_out import WAIVERS
from ab_review.git.repo import Repo
from ab_review.render.review.wording import place
from ab_review.render.safe import one_line
from ab_review.review.waiver_file import add_waiver
from ab_review.store import Store, read_report

_SHORTEST_FINGERPRINT = 6


@click.command()
@click.argument("name", metavar="FINDING")
@click.option("--reason", required=True, help="Why it should not block. People who review the change will read this.")
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take the finding from this JSON report, such as one from CI.",
)
def command(name: str, reason: str, report: Path | None) -> None:
    """Waive a finding, named by its id in the last review (C1) or by its fingerprint.

    The waiver covers any finding up to that severity on those lines, wherever they move, and lapses when they change.
    """
    if not one_line(reason).strip():
        raise ReviewError("--reason is empty.", "Say why the finding should not block.")
    with Repo() as repo:
        if repo.bare:
            raise ReviewError("A waiver goes in the working tree, and there is none here.", "Run this in a checkout.")
        store = Store(repo.common_dir, repo.git_dir)
        found = _find(name, read_report(report), ()) if report else _find(name, store.report(), store.reports())
        for finding in found:
            added = add_waiver(repo.root, waiver_for(finding, one_line(reason)))
            what = f"the {finding.severity} finding at {one_line(place(finding.item))}"
            emit(f"{'Waived' if added else 'There already is a waiver for'} {what}.\n")
    emit(f"Commit the waiver with your change: git add {':/' * bool(repo.prefix)}{WAIVERS}\n")


def _find(name: str, last: gate.Report, earlier: Iterable[gate.Report]) -> list[gate.Finding]:
    for places in _upheld(last):
        if any(each.item["id"] == name.upper() for each in places):
            return places
    for report in (last, *earlier) if len(name) >= _SHORTEST_FINGERPRINT else ():
        for places in _upheld(report):
            if any(each.item["fingerprint"].startswith(name.lower()) for each in places):
                return places
    ids = ", ".join(places[0].item["id"] for places in _upheld(last))
    remedy = f"Its findings are {ids}." if ids else "It has none; only what the judge upheld can be waived."
    raise ReviewError(f"'{name}' is not a finding of review {last['id']}, nor a known fingerprint.", remedy)


def _upheld(report: gate.Report) -> list[list[gate.Finding]]:
    """Each finding at every place where it was raised: a duplicate left unwaived would block in its stead."""
    items = {item["id"]: item for item in gate.evidence_of(report, "con")}
    return [
        [finding, *(replace(finding, item=items[name]) for name in finding.same_as)]
        for finding in gate.findings_of(report)
    ]
