"""The sentences that every format for people says about a report. Callers make them safe for their format."""

import re
from collections import Counter
from typing import Any

from ab_review.evidence import gate
from ab_review.evidence.check import VERIFIED, Item
from ab_review.evidence.gate import Report

RECOMMENDATIONS = {
    "merge_as_is": "merge as-is",
    "merge_after_fixes": "merge after fixes",
    "do_not_merge": "do not merge",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def verdict(report: Report) -> tuple[str, str]:
    """The verdict as a word or two, and the rest of its line."""
    upheld = [each for each in gate.findings_of(report) if not each.waived]
    partly = ", and some of the change was not reviewed" * bool(report["errors"])
    match report["status"]:
        case "nothing":
            return "NOTHING TO REVIEW", "every changed file is left out" if report["files"] else "there are no changes"
        case "incomplete":
            reviewed = any(file["reviewed"] for file in report["files"])
            return "NOT REVIEWED", "the review is incomplete" if reviewed else "this is not a pass"
        case "unverified":
            quotes = count(len(report["gate"]["unverified"]), "strong quote")
            return (
                "UNVERIFIED",
                f"a reviewer's evidence did not hold ({quotes}); that is its failure, not your change's{partly}",
            )
        case "blocked":
            blocking = [each for each in upheld if each.item["id"] in report["gate"]["blocking"]]
            others = f", with {len(upheld) - len(blocking)} more not blocking" * (len(upheld) > len(blocking))
            return "BLOCKED", _tally(blocking) + others + partly
    waived = len(gate.findings_of(report)) - len(upheld)
    detail = f"{_tally(upheld)}, not blocking" if upheld else "no finding stands"
    return "ADVISORY" if _only_advises(report) else "PASSED", detail + f" ({waived} waived)" * bool(waived)


def tone(report: Report) -> str:
    """`good`, `bad`, `doubtful` or `neutral`. Only a real pass is good."""
    if report["status"] == "passed":
        return "neutral" if _only_advises(report) else "good"
    return {"blocked": "bad", "nothing": "neutral"}.get(report["status"], "doubtful")


def scope(report: Report) -> str:
    files = [file for file in report["files"] if file["reviewed"]]
    if not files:
        return f"Compared {report['scope']['description']}"
    added, removed = (sum(file.get(key, 0) for file in files) for key in ("added", "removed"))
    parts = f", in {report['parts']} parts" if report["parts"] > 1 else ""
    return f"Reviewed {report['scope']['description']}: {count(len(files), 'file')}, +{added} -{removed}{parts}"


def place(item: Item) -> str:
    line = item.get("found_line") or item.get("line")
    removed = " (old version)" if item["status"] == VERIFIED and item["version"] == "old" else ""
    return f"{item['file']}:{line}{removed}" if line else str(item["file"])


def remarks(finding: gate.Finding) -> list[str]:
    """What else the reader should know of a finding."""
    item, notes = finding.item, []
    if finding.same_as:
        notes.append(f"also raised as {', '.join(finding.same_as)}")
    if "carried_from" in item:
        notes.append(f"still there since review {item['carried_from']}")
    if finding.waived:
        notes.append(f"waived: {item['waiver']['reason']}")
        if not item["waiver"]["in_change"]:
            notes.append("`git add .ab-review-waivers.toml` so that the waiver travels with the change")
    return notes


def fix_lines(item: Item) -> list[str]:
    """A fix may be code, whose lines and indentation matter. The fences that a model puts around it do not."""
    lines = [line.rstrip() for line in item.get("fix", "").split("\n")]
    return [line for line in lines if line and not re.fullmatch(r"\s*```\w*", line)]


def recommendation(report: Report) -> str:
    """Of a report that has a judgment."""
    partly = " (for the reviewed parts only)" if report["errors"] else ""
    return f"Recommendation{partly}: {RECOMMENDATIONS[report['judgment']['recommendation']]}."


def rejected(report: Report) -> list[tuple[Item, str]]:
    """Con's verified items that the judge did not uphold, each with the judge's reason."""
    standing = {name for each in gate.findings_of(report) for name in (each.item["id"], *each.same_as)}
    reasons = {ruling["id"]: ruling["reason"] for ruling in (report["judgment"] or {}).get("rulings", [])}
    return [
        (item, reasons[item["id"]])
        for item in gate.evidence_of(report, "con")
        if item["id"] in reasons.keys() - standing
    ]


def unjudged(report: Report) -> list[Item]:
    """Con's verified items on which no judge ruled, because the review broke off."""
    ruled = {ruling["id"] for ruling in (report["judgment"] or {}).get("rulings", [])}
    return [item for item in gate.evidence_of(report, "con") if item["status"] == VERIFIED and item["id"] not in ruled]


def failed_quotes(report: Report) -> list[str]:
    return [
        f"{item['id']} {item['status']} ({item['strength']}) {place(item)}: {item['reason']}"
        for item in gate.evidence_of(report, "pro", "con")
        if item["status"] != VERIFIED
    ]


def notices(report: Report) -> list[str]:
    """Advisory standing, any gap between the gate and the judge, earlier findings that are gone, and new waivers."""
    lines = list(filter(None, [_advisory(report), _gate_against_judge(report)]))
    lines += [f"Gone since review {each['report']}: {each['file']}: {each['argument']}" for each in report["gone"]]
    lines += [f"This change adds a waiver for {each['file']}: {each['reason']}" for each in report["waivers_added"]]
    return lines


def left_out(report: Report) -> list[tuple[str, list[str]]]:
    """A heading for each reason, with its files."""
    by_reason: dict[str, list[str]] = {}
    for file in report["files"]:
        if not file["reviewed"]:
            heading = "Not reviewed" if missed(file) else f"Left out ({file['reason']})"
            by_reason.setdefault(heading, []).append(file["path"])
    return list(by_reason.items())


def missed(file: Item) -> bool:
    """Whether a file was due for review and did not get it."""
    return not file["reviewed"] and file["reason"].startswith("not reviewed")


def some(paths: list[str], most: int) -> tuple[list[str], str]:
    """The first few paths, and what to say of the rest."""
    return paths[:most], f" and {len(paths) - most:,} more (the JSON report lists all)" * (len(paths) > most)


def next_steps(report: Report) -> list[tuple[str, str]]:
    skip = {"staged": "git commit --no-verify", "push": "git push --no-verify"}.get(report["scope"]["kind"])
    if report["status"] == "blocked":
        first = report["gate"]["blocking"][0]
        steps = [("fix", "change the code and run again"), ("dismiss", f'git ab-review dismiss {first} --reason "..."')]
    elif report["status"] == "unverified":
        steps = [("retry", "run again: that answer was not kept"), ("relax", "set `fail-on` to critical alone")]
    else:
        return []
    return [*steps, ("skip", skip or "pass --fail-on never")]


def footer(report: Report) -> str:
    return f"{usage(report['usage'])} · review {report['id']}"


def seats(report: Report) -> str:
    models = report["models"]
    if len(set(models.values())) == 1:
        return f"{models['judge']} in every seat"
    return ", ".join(f"{seat.title()}: {model}" for seat, model in models.items())


def usage(spent: dict[str, Any]) -> str:
    cached = f" ({spent['cached_calls']} from cache)" if spent.get("cached_calls") else ""
    tokens = f"{spent['input_tokens']:,} tokens in, {spent['output_tokens']:,} out"
    return f"{count(spent['calls'], 'call')}{cached} · {tokens} · {cost(spent['cost_usd'])} · {spent['seconds']:.1f}s"


def cost(usd: float | None) -> str:
    return "cost unknown" if usd is None else f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:.2f}"


def _tally(findings: list[gate.Finding]) -> str:
    *first, last = (f"{n} {severity}" for severity, n in Counter(each.severity for each in findings).items())
    tally = f"{', '.join(first)} and {last}" if first else last
    return f"{tally} finding{'s' * (len(findings) != 1)} upheld"


def _only_advises(report: Report) -> bool:
    return bool(report["advisory"]) and report["gate"]["fail_on"] == ["never"]


def _advisory(report: Report) -> str | None:
    if not report["advisory"]:
        return None
    gating = "It blocks nothing." if _only_advises(report) else "It gates only because you set `fail-on`."
    return f"This review is advisory: the embedded model is small, and its arguments are often wrong. {gating}"


def _gate_against_judge(report: Report) -> str | None:
    if not report["judgment"] or report["advisory"]:
        return None
    advice, fail_on = report["judgment"]["recommendation"], ",".join(report["gate"]["fail_on"])
    if report["status"] == "passed" and advice != "merge_as_is":
        return f"The judge says {RECOMMENDATIONS[advice]}, but the gate is open: {_why_open(report, fail_on)}."
    if report["status"] in ("blocked", "unverified") and advice == "merge_as_is":
        return f"The judge says merge as-is, but `fail-on {fail_on}` shuts the gate."
    return None


def _why_open(report: Report, fail_on: str) -> str:
    upheld = gate.findings_of(report)
    if any(gate.reaches(each.severity, report["gate"]["fail_on"]) for each in upheld):
        return "what would block is waived"
    return f"no finding reaches `fail-on {fail_on}`" if upheld else "only a verified, upheld finding blocks"
