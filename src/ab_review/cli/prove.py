"""`git ab-review prove`."""

from pathlib import Path

import click

from ab_review.api import fixes
from ab_review.cli.options import finding_options
from ab_review.cli.progress import terminal_caller
from ab_review.cli.streams import emit
from ab_review.git.repo import Repo
from ab_review.render.fixes import proof_run_text


@click.command()
@finding_options
def command(name: str, report_file: Path | None, pr: str | None) -> int:
    """Run a finding's proof on the working tree, in the sandbox. No model is called.

    Exits 0 if it passes now, 1 if it still fails, 2 if there is no proof or no sandbox, and 3 if the run shows neither.
    """
    with Repo() as repo, terminal_caller() as caller:
        run = fixes.prove(repo, name, report_file=report_file, pr=pr, caller=caller)
    emit(proof_run_text(run.finding, run.proof.command, run.answer, run.outcome, run.reason))
    return run.exit_code
