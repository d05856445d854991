"""The open findings of a branch, for `git ab-review status`."""

from collections.abc import Sequence
from typing import TextIO

from ab_review.records.findings import Finding
from ab_review.render.commands import finding_steps
from ab_review.render.phrases import count, place
from ab_review.render.review import panels
from ab_review.render.review.entries import finding_entry
from ab_review.render.terminal import SEVERITY_STYLES, Page

_ARGUMENT_ROWS = 2


def render_findings(findings: Sequence[Finding], stream: TextIO | None = None) -> str:
    """Each goes by its key, since an id means something only within one review."""
    page = Page(stream)
    standing = [finding for finding in findings if finding.standing]
    if standing:
        page.line((f"{count(len(standing), 'open finding')}:", "bold"))
    else:
        page.line("No finding is open.")
    for finding in findings:
        tags = [tag for tag in finding_entry(finding).tags if tag != "open"]
        if finding.standing and finding.evidence.replacements:
            tags.append("has a patch")
        severity = (finding.severity, SEVERITY_STYLES[finding.severity])
        page.line((finding.key, "bold"), "  ", severity, "  ", place(finding.evidence), "  ", (", ".join(tags), "dim"))
        page.line(*page.prose(finding.argument), indent=2, hang=0, most_rows=_ARGUMENT_ROWS)
    if standing:
        page.gap()
        panels.add_commands(page, finding_steps(standing[0]))
    return page.finish()
