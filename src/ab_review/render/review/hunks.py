"""Reading the hunks in a report's `files[].diff`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = re.compile(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@")


class Row(NamedTuple):
    """On the side that lacks this line, the number is that of the next line."""

    mark: str  # space, + or -; @ for a hunk's header
    old: int
    new: int
    text: str


def rows(diff: str) -> Iterator[Row]:
    old = new = 1
    for line in filter(None, diff.split("\n")):
        if header := _HEADER.match(line):
            # An empty side is numbered by the line before it.
            old, new = int(header[1]) + (header[2] == "0"), int(header[3]) + (header[4] == "0")
            yield Row("@", old, new, line)
        else:
            yield Row(line[0], old, new, line[1:])
            old, new = old + (line[0] != "+"), new + (line[0] != "-")


def now_at(diff: str, old_line: int) -> int:
    """The line of the new version that stands where a line of the old one stood."""
    every = list(rows(diff))
    earlier = [row for row in every if row.mark in " -" and row.old <= old_line]
    if earlier and earlier[-1].old == old_line:
        # What was removed from the end of a file has no line after it.
        return min(earlier[-1].new, max((row.new for row in every if row.mark in " +"), default=1))
    return old_line + sum((row.mark == "+") - (row.mark == "-") for row in every if row.old <= old_line)
