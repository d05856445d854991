"""`git ab-review hook`: what the plain hooks and the pre-commit framework both call."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ab_review.api.setup import Caller, load_settings
from ab_review.cli import reviewing
from ab_review.cli.options import review_options
from ab_review.cli.output import output_formats, write_outputs
from ab_review.cli.streams import complain, explain, say
from ab_review.config import Settings
from ab_review.errors import Incomplete, NoModel, ReviewError
from ab_review.forge.scope import Target
from ab_review.git.change import Comparison
from ab_review.git.push import pushed
from ab_review.git.repo import Repo
from ab_review.git.scopes import Scope, ci_target, compare
from ab_review.records.report import EXIT_CODES, Report
from ab_review.store import Store

# Under the framework, unstaged edits are stashed while we run, and a caller that gives up and kills it leaves them so.
_COMMIT_TIMEOUT = 100


@click.command()
@click.argument("hook", type=click.Choice(["pre-commit", "pre-push", "agent-stop"]))
@click.argument("git_arguments", nargs=-1, metavar="[REMOTE [URL]]")
@review_options
@click.pass_context
def command(
    ctx: click.Context,
    /,
    hook: str,
    git_arguments: tuple[str, ...],
    output: tuple[str, ...],
    dry_run: bool,
    **flags: Any,
) -> int:
    """Review what is being committed or pushed. Hooks call this.

    No code is sent until a model, or auto, has been named. When the review cannot take place, the `on-error` setting
    decides: warn (the default on commit) or block (the default on push).
    """
    if hook == "agent-stop":
        from ab_review.cli import agent_stop

        return agent_stop.run(flags)
    outputs, repo = output_formats(output, dry_run=dry_run), ctx.with_resource(Repo())
    try:
        comparisons = list(_comparisons(repo, hook, git_arguments[0] if git_arguments else ""))
    except ReviewError as error:
        # A lint job's shallow clone must not fail for a review that it has no model for anyway.
        settings = load_settings(repo, flags, Caller(warn=complain))
        if not ci_target() or settings.model or settings.pro_model or settings.con_model or settings.judge_model:
            raise
        complain(f"NOT REVIEWED. No model is named. Also: {error.cause}", error.remedy)
        return _not_reviewed(hook, settings, error.exit_code)
    if not comparisons:
        say("ab-review: nothing to review (this push adds no commits)")
    codes, reports = [], list[Report]()
    for comparison in comparisons:
        settings = load_settings(repo, flags, Caller(warn=complain), comparison.policy)
        if comparison.kind == "staged" and settings.timeout is None:
            settings = replace(settings, timeout=_COMMIT_TIMEOUT)
        if dry_run:
            reviewing.dry_run(Target(repo, comparison), settings)
        else:
            codes.append(_gate(hook, repo, comparison, settings, outputs, reports))
    if reports:
        worst = min(reports, key=lambda report: list(EXIT_CODES).index(report.status))
        write_outputs(worst, outputs)
        if worst.status != "nothing":
            with suppress(OSError):
                Store(repo.common_dir, repo.git_dir).make_last(worst)  # so that `dismiss C1` means its finding
    return min(filter(None, codes), default=0)


def _gate(
    hook: str,
    repo: Repo,
    comparison: Comparison,
    settings: Settings,
    outputs: dict[Path, str],
    reports: list[Report],
) -> int:
    try:
        reports.append(reviewing.review(Target(repo, comparison), settings, in_hook=True, waiting=hook == "pre-commit"))
        code = reports[-1].exit_code
    except Exception as error:
        failure = error if isinstance(error, ReviewError) else explain(error)
        if not isinstance(failure, NoModel | Incomplete):
            raise
        complain(f"NOT REVIEWED. {failure.cause}", failure.remedy)
        code = failure.exit_code
    if code in (0, 1):
        if os.environ.get("PRE_COMMIT") and comparison.old_tree == comparison.new_tree and comparison.kind == "staged":
            say("ab-review: nothing is staged, so nothing was reviewed. `git ab-review --branch` reviews the branch.")
        return code
    return _not_reviewed(hook, settings, code)


def _not_reviewed(hook: str, settings: Settings, code: int) -> int:
    action = hook.removeprefix("pre-")
    if (settings.on_error or ("warn" if action == "commit" else "block")) == "warn":
        say(f"ab-review: NOT REVIEWED, but the {action} goes ahead, because `on-error` is warn.")
        return 0
    say(f"ab-review: NOT REVIEWED, so the {action} is stopped (`on-error` is block). To skip: git {action} --no-verify")
    return code


def _comparisons(repo: Repo, hook: str, remote: str) -> Iterator[Comparison]:
    framework = {
        name.removeprefix("PRE_COMMIT_"): value for name, value in os.environ.items() if name.startswith("PRE_COMMIT")
    }
    old, new = framework.get("FROM_REF", ""), framework.get("TO_REF", "")
    if hook == "pre-push" and "REMOTE_NAME" in framework:
        ref = framework.get("LOCAL_BRANCH") or "HEAD"
        # FROM_REF is right for a fast-forward; after a rebase it is a commit that the remote has, which is enough.
        yield from filter(None, [pushed(repo, framework["REMOTE_NAME"], ref, new or ref, old)])
    elif old and new:
        yield compare(repo, Scope("range", (f"{old}...{new}",)))
    elif hook == "pre-commit" or "PRE_COMMIT" in os.environ:
        staged = compare(repo, Scope("staged"))
        # `pre-commit run --all-files` stages nothing.
        whole_branch = staged.old_tree == staged.new_tree and "PRE_COMMIT" in os.environ and ci_target()
        yield compare(repo, Scope("branch")) if whole_branch else staged
    else:
        yield from _pushed_refs(repo, remote)


def _pushed_refs(repo: Repo, remote: str) -> Iterator[Comparison]:
    if sys.stdin.isatty():
        raise ReviewError("`hook pre-push` reads the pushed refs from git.", "By hand, use `git ab-review --branch`.")
    seen = set()
    for line in filter(str.strip, os.fsdecode(sys.stdin.buffer.read()).split("\n")):
        if len(fields := line.strip().rsplit(" ", 3)) != 4:
            raise ReviewError(f"This is not a line of git's pre-push input: {line[:100]}", "Pass the hook's stdin on.")
        comparison = pushed(repo, remote, fields[0], fields[1], fields[3])
        if comparison and (comparison.old_tree, comparison.new_tree) not in seen:
            seen.add((comparison.old_tree, comparison.new_tree))
            yield comparison
