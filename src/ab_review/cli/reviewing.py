"""Running one review for the user, whether they typed the command or a hook did."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from ab_review.cli.output import print_report, write_outputs
from ab_review.cli.setup import talking
from ab_review.cli.streams import complain, emit
from ab_review.config import Settings
from ab_review.errors import NoModel
from ab_review.evidence.gate import Report
from ab_review.git.capture import capture
from ab_review.git.change import Comparison
from ab_review.git.repo import Repo
from ab_review.models.backend import Seat
from ab_review.models.choose import Chooser
from ab_review.review.run import Review
from ab_review.store import Store


def review(
    repo: Repo, comparison: Comparison, settings: Settings, outputs: dict[Path, str], in_hook: bool = False
) -> Report:
    """Review, store and print."""
    change = capture(repo, comparison, settings)
    store = Store(repo.common_dir, repo.git_dir)
    with talking(settings, store.cache, in_hook) as (session, chooser):
        report = Review(change, session, chooser.review_seats, store.memory).run()
    if report["status"] != "nothing":
        try:
            store.save(report)
        except OSError as error:
            complain(f"The review could not be stored: {error.strerror}.", "`show` and `dismiss` will not find it.")
    print_report(report, settings.format)
    write_outputs(report, outputs)
    return report


def dry_run(repo: Repo, comparison: Comparison, settings: Settings) -> None:
    from ab_review.render.review import plan

    change = capture(repo, comparison, settings)
    store = Store(repo.common_dir, repo.git_dir)
    with talking(settings, store.cache) as (session, chooser):
        never_asks = replace(chooser, confirm=lambda _: False)
        outline = Review(change, session, lambda: _seats_or_stand_ins(never_asks), store.memory).plan()
    emit(json.dumps(outline, indent=2) + "\n" if settings.format == "json" else plan.render(outline, sys.stdout))


def _seats_or_stand_ins(chooser: Chooser) -> tuple[Seat, Seat, Seat]:
    """A plan is worth seeing before there is a key or a model."""
    try:
        return chooser.review_seats()
    except NoModel as error:
        chooser.note(f"{error.cause} A real run needs one.")
        settings = chooser.settings
        pro, con, judge = (
            name or settings.model or "auto" for name in (settings.pro_model, settings.con_model, settings.judge_model)
        )
        return Seat("Pro", pro), Seat("Con", con), Seat("Judge", judge)
