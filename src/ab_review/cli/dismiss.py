"""`git ab-review dismiss`."""

from pathlib import Path

import click

from ab_review.api.findings import dismiss
from ab_review.cli.options import finding_options
from ab_review.cli.progress import terminal_caller
from ab_review.cli.streams import emit
from ab_review.errors import ReviewError
from ab_review.git.left_out import WAIVERS
from ab_review.git.repo import Repo
from ab_review.render.phrases import place
from ab_review.render.safe import one_line


@click.command()
@finding_options
@click.option("--reason", required=True, help="Why it should not block. People who review the change will read this.")
def command(name: str, reason: str, report_file: Path | None, pr: str | None) -> None:
    """Waive a finding, named by its id in the last review (C1) or by its key.

    The waiver covers that fault, up to that severity, wherever its lines move. It lapses when they change.
    """
    if not one_line(reason).strip():
        raise ReviewError("--reason is empty.", "Say why the finding should not block.")
    with Repo() as repo, terminal_caller() as caller:
        for each in dismiss(repo, name, one_line(reason), report_file, pr, caller):
            done = "Waived" if each.added else "There already is a waiver for"
            emit(f"{done} the {each.finding.severity} finding at {one_line(place(each.place))}.\n")
    path = f":/{WAIVERS}" if repo.prefix else WAIVERS
    emit(f"Commit the waiver with your change: git add {path}\n")
