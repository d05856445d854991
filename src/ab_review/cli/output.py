"""Sending a report to stdout and to `--output` files."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ab_review.cli.streams import complain, emit, say
from ab_review.errors import ReviewError
from ab_review.evidence.gate import Report
from ab_review.files import user_path, write_atomically
from ab_review.render import render

_LONGEST_SUMMARY = 250_000  # characters; GitHub drops a summary of over 1 MiB
# The longer suffix first.
_SUFFIXES = {
    ".sarif.json": "sarif",
    ".gitlab.json": "gitlab",
    "gl-code-quality-report.json": "gitlab",
    ".json": "json",
    ".sarif": "sarif",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".txt": "text",
}


def output_formats(outputs: Sequence[str]) -> dict[Path, str]:
    """Called before the review, so that a wrong name costs nothing."""
    formats = {}
    for name in outputs:
        kind = next((kind for suffix, kind in _SUFFIXES.items() if name.lower().endswith(suffix)), None)
        if kind is None:
            remedy = "End it in .json, .md, .html, .sarif, .gitlab.json or .txt."
            raise ReviewError(f"The suffix of --output {name} names no format.", remedy)
        path = user_path(name)
        folder = next(each for each in path.absolute().parents if os.path.exists(each))  # noqa: PTH110
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            cause = f"--output {name} cannot be written: {folder} is not a folder that you can write to."
            raise ReviewError(cause, "Choose another place.")
        formats[path] = kind
    return formats


def print_report(report: Report, kind: str) -> None:
    if kind == "text":
        from ab_review.render.review import text

        emit(text.render(report, sys.stdout))
    else:
        emit(render(report, kind))
    if kind == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        _add_summary(Path(summary), render(report, "markdown"))


def _add_summary(path: Path, text: str) -> None:
    if len(text) > _LONGEST_SUMMARY:
        # Between two blocks, where no code fence is open.
        text = (
            text[:_LONGEST_SUMMARY].rpartition("\n\n")[0] + "\n\n**Cut short.** `--output` writes the whole report.\n"
        )
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * bool(file.tell()) + text)
    except OSError as error:
        complain(f"The job summary could not be written: {error}.")


def write_outputs(report: Report, formats: dict[Path, str]) -> None:
    for path, kind in formats.items():
        try:
            write_atomically(path, render(report, kind))
        except OSError as error:
            complain(
                f"{path} could not be written: {error.strerror}.", "`git ab-review show --output FILE` tries again."
            )
        else:
            say(f"Wrote {path}")
