"""The gate: which findings block, and the status that follows."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from ab_review.records.base import Record
from ab_review.records.evidence import Evidence
from ab_review.records.findings import Finding
from ab_review.records.report import GateResult, Status
from ab_review.records.scales import RECOMMENDATIONS, SEVERITIES, Recommendation, Severity, at_least, worst


class Verdict(Record, frozen=True):
    status: Status
    findings: list[Finding]  # with `blocks` set; those that block first, then by severity
    gate: GateResult


def lowest_blocking_severity(fail_on: Collection[str]) -> Severity | None:
    levels = [severity for severity in SEVERITIES if severity in fail_on]
    if "proved" in fail_on or "ordinary" in fail_on:
        levels.append("major")
    return max(levels, key=SEVERITIES.index, default=None)


def blocks(finding: Finding, fail_on: Collection[str]) -> bool:
    if not finding.standing or finding.earlier:
        return False
    if at_least(finding.severity, *fail_on):
        return True
    if not at_least(finding.severity, "major") or finding.reach != "ordinary":
        return False
    return "ordinary" in fail_on or ("proved" in fail_on and finding.proof_status == "PROVED")


def stays_open(finding: Finding, fail_on: Collection[str]) -> bool:
    """Whether it is followed from one review to the next until it is fixed."""
    return at_least(finding.severity, "major", *fail_on)


def would_block_if_proved(finding: Finding, fail_on: Collection[str]) -> bool:
    """Whether it passes only because its proof was not run."""
    if finding.proof_status != "NOT_RUN" or blocks(finding, fail_on):
        return False
    return blocks(replace(finding, proof_status="PROVED", reach=finding.reach or "ordinary"), fail_on)


def decide(
    findings: Sequence[Finding],
    evidence: Sequence[Evidence],
    fail_on: Collection[str],
    complete: bool,
    unsettled: Collection[str] = (),
) -> Verdict:
    """No `fail_on` turns a review that is not complete into a pass.

    `unsettled` has the keys of open findings that may have been fixed, where such a review could not find out.
    """
    unknown = () if complete else unsettled
    decided = [replace(each, blocks=blocks(each, fail_on) and each.key not in unknown) for each in findings]
    decided.sort(key=lambda finding: (not finding.blocks, not finding.standing, SEVERITIES.index(finding.severity)))
    blocking = [finding.id for finding in decided if finding.blocks]
    unverified = [item.id for item in evidence if item.strong_unverified and "strong-unverified" in fail_on]
    status: Status
    if blocking:
        status = "blocked"
    elif unverified:
        status = "unverified"
    elif complete:
        status = "passed"
    else:
        status = "incomplete"
    return Verdict(status, decided, GateResult(list(fail_on), blocking, unverified))


def recommend(proposed: Iterable[Recommendation], findings: Sequence[Finding]) -> Recommendation:
    """The sternest of the judges' recommendations, and never `merge_as_is` over a critical finding."""
    recommendation = worst(proposed, RECOMMENDATIONS)
    critical = any(each.severity == "critical" and each.standing and not each.earlier for each in findings)
    if critical and recommendation == "merge_as_is":
        return "do_not_merge"
    return recommendation
