"""Holding a debate for the user at the command line: what they are asked, and what they are shown."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ab_review.api.debates import OpenDebate
from ab_review.api.setup import Caller
from ab_review.cli.progress import Display
from ab_review.cli.streams import emit, interactive, say
from ab_review.errors import ReviewError
from ab_review.files import decode
from ab_review.models.backend import Seat
from ab_review.models.session import Progress, Silent
from ab_review.render import json
from ab_review.render.debate import folder, text, wording
from ab_review.render.safe import inert, one_line
from ab_review.think.debate import Debate
from ab_review.think.framing import Unclear, WrongCommand

_MOST_FILES_NAMED = 12


class _PausableDisplay:
    """Progress that is drawn only within `shown`, or it would draw over a question to the user."""

    def __init__(self) -> None:
        self._target: Progress = Silent()

    def doing(self, seat: Seat, activity: str) -> None:
        self._target.doing(seat, activity)

    def note(self, text: str) -> None:
        self._target.note(text)

    @contextmanager
    def shown(self) -> Iterator[None]:
        with Display() as self._target:
            try:
                yield
            finally:
                self._target = Silent()


def read_request(words: tuple[str, ...]) -> str:
    if words == ("-",):
        request = decode(sys.stdin.buffer.read()) or ""
    else:
        request = " ".join(words).encode(errors="replace").decode()
    if not request.strip() and not words and interactive():
        request = click.prompt("What should be debated", err=True)
    if not request.strip():
        raise ReviewError("No question was given.", 'For example: git ab-review think "should we cache the index?"')
    return request.strip()


def confirm_debate(error: WrongCommand) -> None:
    """Raises the error again unless the user wants a debate all the same."""
    if not (interactive() and click.confirm(f"{error.cause} Use {error.command}. Debate it anyway?", err=True)):
        raise error


def hold(opened: OpenDebate, insist: bool) -> None:
    display = _PausableDisplay()
    try:
        with opened.held(Caller(display)) as debate:
            _sharpen(debate, display, insist)
            _announce(opened)
            with display.shown():
                debate.run()
    except (WrongCommand, Unclear):
        raise
    except (ReviewError, KeyboardInterrupt, click.Abort, SystemExit):
        say(f"The debate is kept. To go on: git ab-review think --resume {opened.stored.state['id']}")
        raise


def print_report(opened: OpenDebate) -> None:
    report = opened.report().to_dict()
    if opened.settings.format == "json":
        emit(json.dump(report))
    elif opened.settings.format == "markdown":
        emit(folder.summary(report))
    else:
        emit(text.render(report, sys.stdout))


def _sharpen(debate: Debate, display: _PausableDisplay, insist: bool) -> None:
    while True:
        try:
            with display.shown():
                return debate.sharpen(insist)
        except WrongCommand as error:
            confirm_debate(error)
            insist = True
        except Unclear as error:
            if not interactive():
                raise
            debate.clarify(error.question, click.prompt(one_line(error.question), err=True))


def _announce(opened: OpenDebate) -> None:
    report = opened.report()
    line = wording.sharpened(report.question)
    if opened.settings.format in ("json", "markdown"):
        say(line)  # on stdout it would spoil the document
    else:
        emit(inert(f"{line}\n\n"))
    files = report.framing["relevant_files"]
    named = ", ".join(files[:_MOST_FILES_NAMED])
    if len(files) > _MOST_FILES_NAMED:
        named += f" and {len(files) - _MOST_FILES_NAMED} more"
    details = {
        "Context": report.framing.get("context", ""),
        "Relevant files": named,
        "Constraints": "; ".join(report.framing["constraints"]),
        "Could mean": "; ".join(report.framing.get("ambiguities", [])),
        "Debate": f"{report.id}, in {report.folder}",
    }
    for name, detail in details.items():
        if detail:
            say(f"{name}: {one_line(detail)}")
