"""Checking a cited result against the commands that really ran."""

import re
from collections.abc import Sequence
from typing import Any

from ab_review.evidence.check import digest
from ab_review.think.points import Item

Run = dict[str, Any]  # `id`, `side`, `round`, `command`, `ended` and `output`

NOT_RUN = "NOT_RUN"
OUTPUT_NOT_FOUND = "OUTPUT_NOT_FOUND"


def as_shown(run: Run) -> str:
    return f"{run['id']} ({run['ended']})\n{run['output']}".rstrip()


def check_result(claim: Item, runs: Sequence[Run]) -> Item:
    item = {key: claim[key] for key in ("point", "command", "output", "argument") if key in claim}
    name = _squeezed(claim["command"]).strip("`").removeprefix("$ ")
    candidates = [run for run in runs if name in (run["id"], _squeezed(run["command"]).strip("`"))]
    if not candidates:
        return item | {"status": NOT_RUN, "reason": "no such command ran in this debate"}
    for run in candidates:
        if _printed(claim["output"], run):
            facts = {"run": run["id"], "command": run["command"], "ended": run["ended"]}
            return item | facts | {"status": "VERIFIED", "fingerprint": digest([_squeezed(run["command"])])}
    return item | {"status": OUTPUT_NOT_FOUND, "run": candidates[-1]["id"], "reason": "the command did not print this"}


def _printed(quote: str, run: Run) -> bool:
    """A line of `...` skips output. No piece may start or end inside a word or number: 1 is not 11 or 0.1."""
    pieces = [piece for piece in map(_squeezed, re.split(r"(?m)^\s*(?:\.\.\.|…)\s*$", quote)) if piece]
    if not pieces:
        return not run["output"].strip()
    text, position = _squeezed(as_shown(run)), 0
    for piece in pieces:
        start = r"(?<!\w)(?<!\d[.,])" * piece[0].isalnum() + r"(?<!\s-)" * piece[0].isdigit()
        end = r"(?!\w|[.,]\d)" * piece[-1].isalnum()
        if not (match := re.compile(start + re.escape(piece) + end).search(text, position)):
            return False
        position = match.end()
    return True


def _squeezed(text: str) -> str:
    return " ".join(text.split())
