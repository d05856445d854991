"""Workflow commands that GitHub Actions turns into annotations. `cli/output.py` adds the job summary."""

from ab_review.evidence.gate import EXIT_CODES, Report
from ab_review.render.review import wording
from ab_review.render.review.annotations import annotations
from ab_review.render.safe import inert, one_line, visible

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(report: Report) -> str:
    """The verdict comes first, so that GitHub's limit of ten annotations of a kind never hides it."""
    label, detail = wording.verdict(report)
    summary = [f"{label}: {detail}", wording.scope(report), *wording.notices(report)]
    for heading, paths in wording.left_out(report):
        shown, more = wording.some(paths, 12)
        summary.append(f"{heading}: {', '.join(shown)}{more}")
    kind = "error" if EXIT_CODES[report["status"]] else "notice"
    lines = [_command(kind, "\n".join(map(one_line, summary)), title=f"ab-review: {label}")]
    for each in annotations(report):
        path, first, last = each.place
        message = "\n".join(each.paragraphs) or each.title
        lines.append(
            _command(
                _COMMANDS[each.level], message, file=path, line=first, endLine=last, title=f"ab-review: {each.title}"
            )
        )
    return "".join(lines)


def _command(name: str, message: str, **properties: object) -> str:
    listed = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{name} {listed}::{_escaped(message)}\n"


def _escaped(text: str) -> str:
    return inert(visible(text)).replace("%", "%25").replace("\n", "%0A")
