"""Scripting the two reviewers of a cross-review, and reading its note as a Markdown reader does."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from support.model import item
from support.project import BUG

from ab_review import schema

PAIR = ("--reviewer", "openai/a", "--reviewer", "openai/b")
GUARD = "if amount > order.paid:"
EIGHT = [
    *("PR Info", "Description", "External Comments", "Diff"),
    *("Review Findings", "Discussion", "Current Status", "Final Summary"),
]


def finding(snippet=BUG, severity="critical", **more):
    return item(snippet, severity=severity, **more)


def agree(name, reason="it is real", **more):
    return {"id": name, "stance": "agree", "reason": reason} | more


def disagree(name, reason="it cannot occur", **more):
    return {"id": name, "stance": "disagree", "reason": reason} | more


def turn(*said):
    return {"findings": [each for each in said if "file" in each], "responses": [each for each in said if "id" in each]}


def cross(project, *args, code=0, **options):
    """The JSON result, held to its schema."""
    result = project.run("cross", *PAIR, "--format", "json", *args, **options)
    assert result.code == code, result.out + result.err
    assert schema.problems(result.json, schema.load("cross-result")) == []
    return result.json


def note(result):
    return Path(result["note"]).read_text()


def tokens(text):
    return MarkdownIt("commonmark").enable("table").parse(re.sub(r"\A---\n.*?\n---\n", "", text, flags=re.DOTALL))


def headings(text, *levels):
    parsed = tokens(text)
    return [
        parsed[n + 1].content for n, each in enumerate(parsed) if each.type == "heading_open" and each.tag in levels
    ]


def section(text, name):
    return text.partition(f"\n## {name}\n")[2].partition("\n## ")[0]


def outcomes(result):
    return {each["id"]: each["outcome"] for each in result["findings"]}


def order(model):
    return "".join(call.seat for call in model.calls)
