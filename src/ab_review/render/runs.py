"""What running a proof showed, in a few lines. Callers make them safe for their format."""

import re
from typing import NamedTuple

from ab_review.records.proofs import Outcome, Proof
from ab_review.render.phrases import shortened

_LONGEST_LINE = 240
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# The line that says what went wrong, in the words of common test runners. The most telling come first.
_FAILURES = (
    re.compile(r"E {2,}\S"),  # pytest
    re.compile(r"[\w.]*(Error|Exception)( \[\w+\])?(:|$)"),  # Python, JavaScript, Java
    re.compile(r"assertion\b.*\bfailed|panic: |\w+_test\.go:\d+: |Expected\b"),  # Rust, Go, Jest
    re.compile(r"thread '.*panicked at "),
    re.compile(r"(?i:error)(\[\w+\])?: |not ok\b|FAIL"),
)
# What follows a failure without adding to it: stack frames, and the runner's own summary.
_NOISE = re.compile(
    r"at \S|note: run with|(FAIL|FAILED|PASS)\b|Ran \d+ test|exit status|Node\.js v|[=_-]{3}|\S+:\d+: \w+$"
)
_TITLES = {
    "PROVED": "Proof",
    "REFUTED": "Proof (refuted)",
    "INCONCLUSIVE": "Proof (inconclusive)",
    "NOT_RUN": "Proof (not run)",
}


class ShownRun(NamedTuple):
    name: str  # before, after or patched
    passed: bool
    result: str  # such as "fails (exit 1)"
    lines: list[str]  # the telling lines of a failure


def proof_title(proof: Proof) -> str:
    return _TITLES[proof.status]


def sides(proof: Proof, most_lines: int = 3) -> list[ShownRun]:
    """The runs that took place. The patched one is shown when the old tree could not stand for "it works"."""
    outcomes = {"before": proof.old, "after": proof.new}
    if proof.old is None or proof.old.exit != 0:
        outcomes["patched"] = proof.patched
    return [_side(name, outcome, most_lines) for name, outcome in outcomes.items() if outcome]


def proof_lines(proof: Proof, most_lines: int = 3) -> list[str]:
    """The command and each side's result, for a block of fixed-width text."""
    lines = [f"$ {' '.join(proof.command.splitlines())}"]
    for side in sides(proof, most_lines):
        lines.append(f"{side.name + ':':<9}{side.result}")
        lines += [f"         {line}" for line in side.lines]
    return lines


def telling_lines(output: str, most: int = 3) -> list[str]:
    """The few lines of a failed run that say why. With no known sign of a failure, its last lines."""
    stripped = (line.strip() for line in _COLOUR.sub("", output).splitlines())
    lines = [shortened(line, _LONGEST_LINE) for line in stripped if any(map(str.isalnum, line))]
    start = _failure_line(lines)
    if start is None:
        return lines[max(len(lines) - most, 0) :]
    telling = [lines[start]]
    if telling == ["AssertionError"] and start and lines[start - 1].startswith("assert"):
        telling = [f"AssertionError: {lines[start - 1]}"]  # with no message, only the statement says anything
    for line in lines[start + 1 : start + most]:
        if _NOISE.match(line):
            break
        telling.append(line)
    return [re.sub(r"^E {2,}", "", line) for line in telling[:most]]


def _failure_line(lines: list[str]) -> int | None:
    """The start of the last run of matching lines, since a chain of exceptions ends with the one that escaped."""
    for pattern in _FAILURES:
        matching = {number for number, line in enumerate(lines) if pattern.match(line)}
        if matching:
            return max(number for number in matching if number - 1 not in matching)
    return None


def _side(name: str, outcome: Outcome, most_lines: int) -> ShownRun:
    if outcome.exit == 0:
        return ShownRun(name, passed=True, result="passes", lines=[])
    lines = telling_lines(outcome.output, most_lines)
    return ShownRun(name, passed=False, result=f"fails (exit {outcome.exit})", lines=lines)
