"""The citations in a Markdown report's prose, for when its JSON block is missing or broken."""

import re
from collections.abc import Iterator
from typing import Any

Item = dict[str, Any]  # as `schemas/citation.schema.json` describes it, with any fields of its author's own

FENCED = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[^\n`]*+\n(.*?)(?:^[ \t]*+\1[ \t]*+$|\Z)", re.MULTILINE | re.DOTALL)
_ITEM_START = re.compile(r"^(?:#{1,6} |\d{1,4}[.)] |(?:[-*] )?\*{0,2}[A-Z]\d+\b)", re.MULTILINE)
_ID = re.compile(r"[#*\s-]*+([A-Z]\d+)\b")
_SIDE = re.compile(r"#{1,6} Side:\W{0,8}(PRO|CON)\b", re.IGNORECASE)
_LABEL = re.compile(
    r"^[ \t]*+(?:[-*+] )?[*_]{0,2}(location|file|code|snippet|argument|strength)(?:\*\*:|:\*\*|:)",
    re.MULTILINE | re.IGNORECASE,
)
_LOCATION = re.compile(r"(?<![\w./\\:-])([\w./\\-]++)`?(?::L?|#L)(\d+(?:[-–]\d+)?)(?![\w/])")
_LABELLED_PLACE = re.compile(
    r"`?([^`\n]{1,500}?)(?:`?(?::L?|#L|,? \(?lines? )(\d+(?:[-–]\d+)?)|`|[ \t]{0,9}$)", re.MULTILINE
)
_INLINE_CODE = re.compile(r"(?<!`)(`{1,3})([^`\n][^\n]{0,2000}?)\1(?!`)")
_STRENGTH = re.compile(r"strength\W{0,8}(strong|moderate|weak)\b|[(\[*](strong|moderate|weak)[)\]*]", re.IGNORECASE)


def citations_in(text: str) -> Iterator[Item]:
    """An item with no stated strength counts as strong, so that it cannot fail unnoticed."""
    prose = FENCED.sub(lambda block: "\0" * len(block[0]), text)  # the same offsets, with no code to mistake for prose
    prose = prose.replace("\N{NO-BREAK SPACE}", " ")
    starts = [0, *(each.start() for each in _ITEM_START.finditer(prose))]
    side: Item = {}
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        section, blanked = text[start:end], prose[start:end]
        if named := _SIDE.match(blanked):
            side = {"side": named[1].upper()}
        name = {"id": found[1]} if (found := _ID.match(section)) else {}
        for item in list(_labelled(section, blanked)) or _unlabelled(section, blanked):
            yield name | side | item


def _labelled(text: str, prose: str) -> Iterator[Item]:
    """`Location:`, `Code:` and `Strength:` lines, as the original ab-review plugin writes them."""
    labels = list(_LABEL.finditer(prose))
    item: Item = {}
    for index, label in enumerate(labels):
        end = labels[index + 1].start() if index + 1 < len(labels) else len(text)
        kind, value = label[1].lower(), text[label.end() : end]
        if kind in ("location", "file") and (place := _LABELLED_PLACE.match(value.strip())):
            yield from [item] if item else []
            item = {"file": place[1], "line": place[2], "snippet": "", "strength": "strong"}
        elif item and kind in ("code", "snippet"):
            item["snippet"] = _code(value)
        elif item and kind == "strength":
            item["strength"] = _strength(f"strength{value}")
    yield from [item] if item else []


def _code(value: str) -> str:
    if block := FENCED.search(value):
        return block[2].strip("\n")
    value = value.strip()
    # A remark may follow the one span of code.
    inline = _INLINE_CODE.match(value)
    return inline[2] if inline and "`" not in value[inline.end() :] else value


def _unlabelled(text: str, prose: str) -> Iterator[Item]:
    """Each `file:line` with the code that follows it."""
    places = [each for each in _LOCATION.finditer(prose) if re.search(r"[./\\][\w-]*?[A-Za-z]|file$", each[1][-200:])]
    for index, place in enumerate(places):
        after = place.end() + prose.startswith("`", place.end())
        end = places[index + 1].start() if index + 1 < len(places) else len(prose)
        fence_at = prose.find("\0", after, end)
        code = (fence_at >= 0 and FENCED.match(text, fence_at)) or _INLINE_CODE.search(prose, after, end)
        if code:
            strength = _strength(prose[place.start() if index else 0 : end])
            yield {"file": place[1], "line": place[2], "snippet": code[2].strip("\n"), "strength": strength}


def _strength(text: str) -> str:
    stated = _STRENGTH.search(text)
    return (stated[1] or stated[2]).lower() if stated else "strong"
