"""Running one review for the user and printing it, or only its plan."""

import json
import sys

from ab_review.api.reviews import review_target
from ab_review.cli.output import print_report
from ab_review.cli.progress import terminal_caller
from ab_review.cli.streams import emit
from ab_review.config import Settings
from ab_review.forge.target import Target
from ab_review.records.base import to_data
from ab_review.records.report import Report


def review(target: Target, settings: Settings) -> Report:
    with terminal_caller() as caller:
        report = review_target(target, settings, caller)
    print_report(report, settings.format)
    return report


def dry_run(target: Target, settings: Settings) -> None:
    from ab_review.api.plans import plan_review
    from ab_review.render.review import plan

    with terminal_caller() as caller:
        outline = plan_review(target, settings, caller)
    if settings.format == "json":
        emit(json.dumps(to_data(outline), indent=2) + "\n")
    else:
        emit(plan.render(outline, sys.stdout))
