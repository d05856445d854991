"""Reading each format back as its consumer would."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote

from markdown_it import MarkdownIt

from ab_review import render as formats
from ab_review.records.base import from_data
from ab_review.records.report import Report

HOSTILE = (
    "<script>alert(1)</script> ![x](http://127.0.0.1/x.png) [a](b) **bold** ``` | @all #12 {0} %0A"
    "\n::error::one\r::stop-commands::two\u2028::debug::three"
    " ##[error]four ##vso[five] \x1b[2J\x9b\u202e\n# six\n/close"
)
GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def render(report, name, stored_here=False):
    """Of a record, or of what `--format json` printed."""
    if isinstance(report, dict):
        report = from_data(report, Report)
    return formats.render(report, name, stored_here)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def names(self):
        return {name for name, _ in self.tags}


def commands(report):
    """Each line as the runner reads it: the command, its properties and its message."""
    lines = [
        re.fullmatch(r"::(error|warning|notice) (.*?)::(.*)", line) for line in render(report, "github").splitlines()
    ]
    assert all(lines)
    properties = [dict(pair.split("=", 1) for pair in line[2].split(",")) for line in lines]
    return [
        (line[1], {key: unquote(value) for key, value in pairs.items()}, unquote(line[3]))
        for line, pairs in zip(lines, properties, strict=True)
    ]


def sarif_run(report):
    [run] = json.loads(render(report, "sarif"))["runs"]
    return run


def code_quality(report):
    return json.loads(render(report, "gitlab"))
