"""SARIF 2.1.0, with the properties that GitHub code scanning requires."""

from typing import Any
from urllib.parse import quote

from ab_review.evidence.gate import EXIT_CODES, Report
from ab_review.render.json import dump
from ab_review.render.review import wording
from ab_review.render.review.annotations import RULES, Annotation, annotations
from ab_review.render.safe import markdown, one_line

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_FINDING_HELP = 'Change the code, or waive the finding with `git ab-review dismiss FINDING --reason "..."`.'
_GAP_HELP = "This is not a pass. Mend the cause that the job's log names, and run the review again."
_METHOD = "One model argues for a change and one against, every quote is checked, and a judge weighs what held."


def render(report: Report) -> str:
    driver = {"name": "ab-review", "version": report["tool_version"], "rules": [_rule(name) for name in RULES]}
    run = {
        "tool": {"driver": driver},
        "invocations": [_invocation(report)],
        "results": [_result(each) for each in annotations(report)],
        "properties": {"status": report["status"], "advisory": report["advisory"], "review": report["id"]},
    }
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(name: str) -> dict[str, Any]:
    return {
        "id": f"ab-review/{name}",
        "shortDescription": {"text": RULES[name]},
        "fullDescription": {"text": f"{RULES[name]}. {_METHOD}"},
        "help": {"text": _GAP_HELP if name in ("not-judged", "unverified", "not-reviewed") else _FINDING_HELP},
    }


def _invocation(report: Report) -> dict[str, Any]:
    notes = [("error", f"{error['cause']} {error['remedy']}") for error in report["errors"]]
    notes += [("note", text) for text in (": ".join(wording.verdict(report)), *wording.notices(report))]
    notes += [("note", f"{heading}: {', '.join(paths)}") for heading, paths in wording.left_out(report)]
    return {
        "executionSuccessful": not report["errors"],
        "exitCode": EXIT_CODES[report["status"]],
        "toolExecutionNotifications": [
            {"level": level, "message": {"text": _plain(one_line(text))}} for level, text in notes
        ],
    }


def _result(annotation: Annotation) -> dict[str, Any]:
    path, first, last = annotation.place
    location = {
        "artifactLocation": {"uri": quote(path, errors="surrogateescape")},
        "region": {"startLine": first, "endLine": last},
    }
    result = {
        "ruleId": f"ab-review/{annotation.rule}",
        "ruleIndex": list(RULES).index(annotation.rule),
        "level": annotation.level,
        "message": {
            "text": _plain(f"{annotation.title}: " + "\n".join(annotation.paragraphs)),
            # reviewdog posts a message as Markdown, and takes this one when there is one.
            "markdown": f"**{annotation.title}**: " + "\n\n".join(map(markdown, annotation.paragraphs)),
        },
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": annotation.fingerprint},
    }
    if annotation.waiver is not None:
        result["suppressions"] = [{"kind": "external", "justification": annotation.waiver}]
    return result


def _plain(text: str) -> str:
    """Even in SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link."""
    return text.replace("{", "{{").replace("}", "}}").replace("](", "] (")
