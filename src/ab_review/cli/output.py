"""Sending a report to stdout and to `--output` files."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from ab_review.cli.streams import complain, emit, say
from ab_review.config import in_ci
from ab_review.errors import ReviewError
from ab_review.files import user_path, write_atomically
from ab_review.records.formats import SUFFIXES, format_of_file
from ab_review.records.report import Report
from ab_review.render import render
from ab_review.render.phrases import series

_LONGEST_SUMMARY = 250_000  # characters; GitHub drops a summary of over 1 MiB
_HEAD_BYTES = 4096
# How a report of ours gives its verdict, in any format. GitLab's for a pass is an empty list.
_VERDICT = re.compile(
    rb"""\A(\#\#\ )?[A-Z\ ]{6,}:\  | \Aab-review:\  | <title>[A-Z\ ]{6,}:\  | \A\[\s*\]
       | "status":\s*"(passed|nothing|blocked|unverified|incomplete)" | "ab-review[/"] | \A\[\s*\{\s*"description"
    """,
    re.VERBOSE,
)


def output_formats(outputs: Sequence[str], dry_run: bool = False) -> dict[Path, str]:
    """Called before the review, so that a wrong name costs nothing.

    Earlier reports of these names go at once: however this run ends, none of them can pass for its result.
    """
    if not dry_run:
        _discard_reports(outputs)
    formats = {}
    for name in outputs:
        kind = format_of_file(name)
        if kind is None:
            endings = series([suffixes[0] for suffixes in SUFFIXES.values() if suffixes], "or")
            raise ReviewError(f"The suffix of --output {name} names no format.", f"End it in {endings}.")
        path = user_path(name)
        folder = next(each for each in path.absolute().parents if os.path.exists(each))  # noqa: PTH110
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            cause = f"--output {name} cannot be written: {folder} is not a folder that you can write to."
            raise ReviewError(cause, "Choose another place.")
        formats[path] = kind
    return formats


def discard_reports_named_in(arguments: Sequence[str]) -> None:
    """For a command line that was refused before `output_formats` could be called."""
    options: list[click.Parameter] = [
        click.Option(["--output"], multiple=True),
        click.Option(["--dry-run"], is_flag=True),
    ]
    reader = click.Command(None, params=options, add_help_option=False)
    given = reader.make_context(None, list(arguments), resilient_parsing=True, ignore_unknown_options=True).params
    if not given["dry_run"]:
        with suppress(ReviewError):
            _discard_reports(given["output"] or ())


def _discard_reports(outputs: Sequence[str]) -> None:
    """A pipe, a device and a file that is no report stay until there is a report to write."""
    for name in outputs:
        path = user_path(name)
        if not (format_of_file(name) and _holds_report(path)):
            continue
        try:
            path.resolve().unlink(missing_ok=True)
        except OSError as error:
            cause = f"--output {name} holds an earlier report, which cannot be removed: {error.strerror}."
            raise ReviewError(cause, "Remove it, or choose another place.") from None


def _holds_report(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(_VERDICT.search(file.read(_HEAD_BYTES)))
    return False


def print_report(report: Report, kind: str, in_full: bool = False) -> None:
    """Text is cut to one screen unless it is asked for `in_full`, or goes to a CI log, where `show` cannot follow."""
    if kind == "text":
        from ab_review.render.review import screen, text

        if not in_full and (not in_ci() or screen.has_nothing_to_say(report)):
            emit(screen.render(report, sys.stdout))
        else:
            emit(text.render(report, _read_here(kind), sys.stdout))
    else:
        emit(render(report, kind, _read_here(kind)))
    if kind == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        _add_summary(Path(summary), render(report, "markdown"))


def write_outputs(report: Report, formats: dict[Path, str]) -> None:
    for path, kind in formats.items():
        try:
            write_atomically(path, render(report, kind, _read_here(kind)))
        except OSError as error:
            remedy = "`git ab-review show --output FILE` tries again."
            complain(f"{path} could not be written: {error.strerror}.", remedy)
        else:
            say(f"Wrote {path}")


def _read_here(kind: str) -> bool:
    """Whether this will be read on the machine that stores the review. The other formats are made to be sent on."""
    return kind in ("text", "html") and not in_ci()


def _add_summary(path: Path, text: str) -> None:
    if len(text) > _LONGEST_SUMMARY:
        # Between two blocks, where no code fence is open.
        whole_blocks = text[:_LONGEST_SUMMARY].rpartition("\n\n")[0]
        text = f"{whole_blocks}\n\n**Cut short.** `--output` writes the whole report.\n"
    try:
        with path.open("a", encoding="utf-8") as file:
            if file.tell():
                file.write("\n")
            file.write(text)
    except OSError as error:
        complain(f"The job summary could not be written: {error}.")
