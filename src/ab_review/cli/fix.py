"""`git ab-review fix`."""

import shlex
from pathlib import Path

import click

from ab_review.api import fixes
from ab_review.cli.options import finding_options
from ab_review.cli.progress import terminal_caller
from ab_review.cli.streams import emit
from ab_review.git.repo import Repo
from ab_review.render.fixes import applied_fix_text


@click.command()
@finding_options
@click.option("--with-test", is_flag=True, help="Also leave the finding's test in the working tree, for you to keep.")
def command(name: str, report_file: Path | None, pr: str | None, with_test: bool) -> None:
    """Apply a finding's patch to the working tree, never the index, and show what changed.

    All of its files change or none does. Exits 2 if there is no patch, or it no longer applies.
    """
    with Repo() as repo, terminal_caller() as caller:
        applied = fixes.fix(repo, name, with_test=with_test, report_file=report_file, pr=pr, caller=caller)
    source = ""
    if pr:
        source = shlex.join(["--pr", pr])
    elif report_file:
        source = shlex.join(["--report", str(report_file)])
    emit(applied_fix_text(applied.finding, applied.replacements, applied.test_path, source))
