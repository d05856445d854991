"""What `prove` and `fix` print."""

import shlex
from collections.abc import Sequence
from typing import Literal

from ab_review.records.findings import Finding
from ab_review.records.proofs import Outcome, Replacement
from ab_review.render.patches import diff_lines
from ab_review.render.safe import inert, one_line, visible

_VERDICTS = {"passes": "passes now", "fails": "still fails", "unknown": "shows nothing either way"}


def proof_run_text(
    finding: Finding, command: str, answer: Literal["passes", "fails", "unknown"], outcome: Outcome | None, reason: str
) -> str:
    lines = [f"$ {one_line(command)}"]
    if outcome and answer != "passes":
        lines += [f"  {line}".rstrip() for line in outcome.output.strip("\n").splitlines()]
        lines.append(f"  (exit {outcome.exit})")
    lines.append(f"The proof of {_name(finding)} {_VERDICTS[answer]} on the working tree.")
    if reason:
        lines.append(one_line(reason))
    return _text(lines)


def applied_fix_text(finding: Finding, replacements: Sequence[Replacement], test_path: str | None, source: str) -> str:
    """`source` is the option that named the review, if one did."""
    lines = [*diff_lines(replacements), "", f"Applied the patch of {_name(finding)}. Nothing is staged."]
    if finding.evidence.patch_status != "VERIFIED":
        lines.append("No run had checked this patch.")
    if test_path:
        lines.append(f"Its test is in {one_line(test_path)}.")
    if finding.evidence.proof:
        lines.append(f"Confirm it: git ab-review prove {one_line(shlex.quote(finding.key))} {source}".rstrip())
    return _text(lines)


def _name(finding: Finding) -> str:
    return one_line(f"{finding.id} ({finding.file}:{finding.line})")


def _text(lines: Sequence[str]) -> str:
    return inert(visible("\n".join(lines) + "\n"))
