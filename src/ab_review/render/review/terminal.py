"""Pieces of terminal output that the review, `verify`, `cross` and `think` share."""

import io
import os
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

from ab_review.evidence.check import Item
from ab_review.render.safe import inert, one_line, visible

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

SEVERITY_STYLES = {"critical": "bold red", "major": "bold yellow", "minor": "cyan", "nit": "dim"}
_WIDEST, _NARROWEST = 120, 16
_MOST_LINES, _LONGEST_LINE = 14, 400  # of one quote; the other formats show all of it


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


class Page:
    """Builds text for a terminal. Whatever is added is taken as text, never as markup or escapes.

    For a pipe or a file nothing is wrapped, so that it can be searched, and rich is not even imported.
    """

    def __init__(self, stream: TextIO | None = None) -> None:
        self._colour = stream is not None and wants_colour(stream)
        self._width = min(shutil.get_terminal_size().columns, _WIDEST) if stream and stream.isatty() else None
        self._plain = not self._colour and not self._width
        self._rows: list[str | Text] = []

    def line(self, *pieces: str | tuple[str, str], indent: int = 0, hang: int = 2, wrap: bool = True) -> None:
        """Each piece is text, or text and its style. A command that is there to be copied must not `wrap`."""
        paired = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
        styled = [(visible(words).replace("\n", " "), style) for words, style in paired]
        if self._plain:
            self._rows.append(" " * indent + "".join(words for words, _ in styled).rstrip())
            return
        text = _text(*styled)
        for number, row in enumerate(self._wrapped(text, indent, hang) if wrap else [text]):
            row.rstrip()
            self._rows.append(_text(" " * (indent + hang * bool(number)), row))

    def field(self, name: str, text: str, indent: int = 0) -> None:
        if text.strip():
            self.line((f"{name}: ", "bold"), one_line(text), indent=indent)

    def bullets(self, title: str, entries: Iterable[str]) -> None:
        texts = [one_line(entry) for entry in entries if entry.strip()]
        if len(texts) == 1:
            self.field(title, texts[0])
        elif texts:
            self.line((f"{title}:", "bold"))
            for text in texts:
                self.line(f"- {text}", indent=2)

    def gap(self) -> None:
        if self._rows and self._rows[-1]:
            self._rows.append("")

    def code(self, path: str, lines: Sequence[Item], indent: int = 2) -> None:
        """An item's `lines` or `nearest`, highlighted, with removed lines marked."""
        if len(lines) > _MOST_LINES:
            lines = [*lines[: _MOST_LINES - 5], *lines[-4:]]
        texts = [_clipped(visible(line["text"]).expandtabs(4)) for line in lines]
        margin = min((len(text) - len(text.lstrip()) for text in texts if text.strip()), default=0)
        width = max((len(str(line["number"])) for line in lines), default=0)
        for index, row in enumerate(self._highlighted(path, [text[margin:] for text in texts])):
            line, before = lines[index], lines[max(index - 1, 0)]
            if line["number"] > before["number"] + 1 and line["removed"] == before["removed"]:
                self.line(("...", "dim"), indent=indent + width + 1)
            gutter = f"{line['number']:>{indent + width}} {'-' if line['removed'] else '│'} "
            if self._plain:
                self._rows.append(f"{gutter}{row}")
                continue
            for number, piece in enumerate(self._wrapped(_text(row), len(gutter), 0)):
                shown = gutter[-2:].rjust(len(gutter)) if number else gutter
                self._rows.append(_text((shown, "red" if line["removed"] else "dim"), piece))

    def finish(self) -> str:
        if not self._colour:
            return inert("\n".join(map(str, self._rows)).rstrip() + "\n")
        page = _text("\n").join(map(_text, self._rows))
        page.rstrip()
        with self._console.capture() as captured:
            self._console.print(page, soft_wrap=True)
        return inert(captured.get())

    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(file=io.StringIO(), force_terminal=True, color_system="standard", width=self._width)

    def _wrapped(self, text: "Text", indent: int, hang: int) -> "list[Text]":
        if not self._width or text.cell_len <= self._width - indent:
            return [text]
        first = text.wrap(self._console, max(self._width - indent, _NARROWEST))[0]
        rest = text.plain[len(first) :].lstrip()
        width = max(self._width - indent - hang, _NARROWEST)
        return [first, *text[len(text) - len(rest) :].wrap(self._console, width)] if rest else [first]

    def _highlighted(self, path: str, texts: list[str]) -> "Sequence[str | Text]":
        if not self._colour or not texts:
            return texts
        from rich.syntax import Syntax

        code = "\n".join(texts)
        rows = list(Syntax("", Syntax.guess_lexer(path), theme="ansi_dark").highlight(code).split(allow_blank=True))
        return rows[: len(texts)] if len(rows) >= len(texts) else texts


def _text(*pieces: "str | Text | tuple[str, str]") -> "Text":
    from rich.text import Text

    return Text.assemble(*pieces)


def _clipped(line: str) -> str:
    extra = len(line) - _LONGEST_LINE
    return f"{line[:_LONGEST_LINE]} [{extra:,} more characters]" if extra > 0 else line
