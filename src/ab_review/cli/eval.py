"""`git ab-review eval`."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import click

from ab_review.cli.options import model_options, seat_options
from ab_review.cli.setup import load_settings, talking
from ab_review.cli.streams import emit, interactive, say
from ab_review.errors import Incomplete
from ab_review.evaluation import cases as labelled
from ab_review.evaluation.run import Evaluation
from ab_review.git.repo import Repo
from ab_review.render import evaluation as table
from ab_review.render.review import wording
from ab_review.store import Cache, Store


@click.command()
@click.option(
    "--cases",
    "fixes",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="How many fixes to take from history. Each gives a bug case and a clean one. Default: 10.",
)
@click.option(
    "--cases-file", type=click.Path(path_type=Path), metavar="FILE", help="Take the cases from this TOML file."
)
@click.option("--fail-on", multiple=True, metavar="LIST", help="The gate to measure. Default: the one in force here.")
@click.option("--dry-run", is_flag=True, help="Show the cases and the estimated cost. Send nothing.")
@click.option("--format", "kind", type=click.Choice(["text", "json"]), default="text", help="Default: text.")
@model_options
@seat_options
def command(fixes: int, cases_file: Path | None, dry_run: bool, kind: str, **flags: Any) -> int:
    """Measure which model you can gate on here, and at what cost.

    Small bug fixes from this branch's history are reviewed undone (a known bug) and as they were made (presumed
    clean), by the real pipeline and by a single pass of Con's model. --max-cost is for the whole run, and --timeout
    for each review. A stopped run resumes. Exits 3 if some reviews did not finish.
    """
    with Repo() as repo:
        settings = load_settings(repo, flags)
        cases = labelled.from_file(repo, cases_file) if cases_file else labelled.from_history(repo, fixes)
        with talking(settings, None) as (_, chooser):
            seats = chooser.review_seats()
        cache = Cache(Store(repo.common_dir, repo.git_dir).folder / "eval")
        evaluation = Evaluation(repo.root, cases, settings, seats, cache)
    labels, waiting = Counter(case.label for case in cases), len(evaluation.waiting)
    say(f"{labels['bug']} bug and {labels['clean']} clean cases: {wording.count(waiting, 'review')} to run.")
    say(f"Estimated: {wording.cost(evaluation.estimate())}, before tool turns and repairs.")
    if waiting and not dry_run:
        if interactive() and not click.confirm("Go on?", default=True, err=True):
            raise Incomplete("Nothing was measured.")
        with _progress(waiting) as advance:
            evaluation.run(advance)
    if kind == "json":
        emit(json.dumps(evaluation.result(), indent=2) + "\n")
    elif dry_run:
        emit("".join(f"{case.label:<5}  {case.commit[:10]}{'  undone' * case.reverse}\n" for case in cases))
    else:
        emit(table.render(evaluation.result()))
    return Incomplete.exit_code if evaluation.waiting and not dry_run else 0


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        done = count(1)
        yield lambda: say(f"Review {next(done)} of {total} has ended.")
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("Reviewing", total=total)
        yield lambda: bar.advance(task)
