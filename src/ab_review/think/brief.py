"""What the sides are told: the question with its files, and the debate so far."""

import re
from collections.abc import Iterator, Sequence

from ab_review.evidence.ledger import Point
from ab_review.models.prompt import fence, own_lines, path_label
from ab_review.models.tools import numbered
from ab_review.records.base import from_data
from ab_review.records.evidence import SourceLine
from ab_review.think.points import SIDES, Item, Score, Turn, cited, in_order
from ab_review.think.report import State
from ab_review.think.results import Run, as_shown
from ab_review.think.workspace import Workspace

_MOST_PATHS = 300
_LONGEST_OUTPUT = 3000
_REMARKS = ("same_as", "reservation", "changed_because")


def request_brief(state: State, workspace: Workspace, rules: Sequence[str], budget: int) -> str:
    """For sharpening the question: the request, and a first look at the repository."""
    paths = workspace.snapshot.paths()
    words = set(re.findall(r"[a-z0-9]{4,}", state["request"].lower()))
    ranked = sorted(paths, key=lambda path: (-sum(word in path.lower() for word in words), path.count("/"), path))
    shown = sorted(ranked[: min(_MOST_PATHS, budget // 150)])
    readme = [path for path in paths if re.fullmatch(r"readme(\.\w+)?", path, re.IGNORECASE)][:1]
    sections = [
        f"The user's request: {state['request']}",
        _listed("The user's constraints", state["constraints"]),
        f"{len(shown)} of the repository's {len(paths)} files:\n" + fence("paths", "\n".join(map(path_label, shown))),
        "Recent commits:\n" + fence("log", workspace.snapshot.history(None, 5)[:1500]),
        _files(workspace, [*state["files"], *readme, *workspace.existing(rules)], budget // 4),
    ]
    return "\n\n".join(filter(None, sections))


def question_brief(state: State, workspace: Workspace, rules: Sequence[str], budget: int) -> str:
    framing = state["framing"]
    sections = [
        f"The question: {framing['question']}",
        f"As the user put it: {state['request']}" * (state["request"] != framing["question"]),
        *(
            f"{title}: {framing[key]}"
            for title, key in (("Context", "context"), ("A useful answer", "useful_answer"))
            if framing.get(key)
        ),
        _listed("Constraints", framing.get("constraints", [])),
        _listed("Open to more than one reading", framing.get("ambiguities", [])),
        _listed("Relevant files", [path_label(path) for path in framing.get("relevant_files", [])[:_MOST_PATHS]]),
        _files(workspace, [*framing.get("relevant_files", []), *workspace.existing(rules)], budget),
    ]
    return "\n\n".join(filter(None, sections))


def so_far(turns: Sequence[Turn], runs: Sequence[Run], score: Score, models: Sequence[str], brief: str) -> str:
    """Every turn, and where each point stands. No model is named, unless the question itself is about it."""
    history = "\n\n".join("\n".join(filter(None, _turn(turn))) for turn in in_order(turns))
    points = "\n".join(row for point in score.ledger.points for row in _point(score, point))
    names = {name for model in models for name in (model, re.split(r"[/:]", model)[-1]) if re.search(r"[/\d]", name)}
    for name in sorted((name for name in names if len(name) > 3 and name not in brief), key=len, reverse=True):
        history, points = (re.sub(rf"(?i)\b{re.escape(name)}\b", "[a model]", text) for text in (history, points))
    sections = [f"The debate so far:\n{fence('debate', history)}", f"The points:\n{fence('points', points)}"]
    if runs:
        shown = (f"$ {run['command']}\n{shortened(as_shown(run), _LONGEST_OUTPUT)}" for run in runs)
        sections.insert(1, "The commands that ran:\n" + fence("commands", "\n\n".join(shown)))
    return "\n\n".join(sections)


def shortened(text: str, most: int) -> str:
    """The start and the end, since a summary tends to come last."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-most // 2 :]}"


def _files(workspace: Workspace, paths: Sequence[str], budget: int) -> str:
    source, sections = workspace.checker.source, []
    wanted = list(dict.fromkeys(paths))[: max(budget // 2000, 1)]
    for index, path in enumerate(wanted):
        lines = source.lines(path)
        whole, share = numbered(lines, 1, len(lines)), budget // (len(wanted) - index)
        text = whole if len(whole) <= share else whole[:share].rpartition("\n")[0]
        budget -= len(text)
        if text:
            extent = "" if text == whole else f", the first {text.count(chr(10)) + 1} of {len(lines)} lines"
            sections.append(f"{path_label(path)}{extent}:\n{fence('file', text)}")
    return "\n\n".join(sections)


def _listed(title: str, entries: Sequence[str]) -> str:
    return "\n".join([f"{title}:", *(f"- {entry}" for entry in entries)]) if entries else ""


def _turn(turn: Turn) -> Iterator[str]:
    yield f"## Round {turn['round']}, side {SIDES[turn['side']]}"
    if turn["round"] == 1:
        yield f"Position: {turn['position']}"
        yield _listed("Considerations", turn.get("considerations", []))
    for response in turn.get("responses", []):
        extras = [f" [{key}: {response[key]}]" for key in _REMARKS if response.get(key)]
        yield f"{response['id']} {response['stance']}: {response.get('reason', '')}{''.join(extras)}"
    yield from map(_item, cited(turn))
    yield _listed("Sources, not checked", turn.get("sources", []))
    yield _listed("Open questions", turn.get("open_questions", []))
    yield f"Confidence: {turn.get('confidence', 'not stated')}. {turn.get('confidence_reason', '')}"


def _item(item: Item) -> str:
    on = f" on {item['point']}" if item.get("point") else ""
    what = f"quote of {path_label(item['file'])}" if "file" in item else f"result of {item.get('run', 'a command')}"
    if item["status"] != "VERIFIED":
        return f"A {what}{on} FAILED THE CHECK and carries no weight: {item.get('reason', 'withdrawn')}."
    shown = own_lines(from_data(item["lines"], list[SourceLine])) if "file" in item else item["output"]
    if absent := item.get("absent", {}).get("text"):
        shown += f"\n({absent!r} occurs nowhere in {item['absent'].get('paths') or 'the repository'})"
    return f"Checked {what}{on}: {item.get('argument', '')}\n{shown}"


def _point(score: Score, point: Point) -> Iterator[str]:
    claim = score.claims[point.id]
    yield f"{point.id} ({claim.kind}, {point.standing(score.rounds_done)}): {claim.text}"
    for side, name in enumerate(SIDES):
        if (point.id, side) in score.hollow:
            yield f"  side {name} agreed, but kept its own position and gave no `same_as`, so that was ignored"
        elif (stance := point.latest(side)) and len(point.stances) + len(point.refused) > 1:
            ignored = any(each.side == side and each.round > stance.round for each in point.refused)
            remark = " (its reversal named no `changed_because`, and was ignored)" * ignored
            yield f"  side {name} {'agrees' if stance.agrees else 'disagrees'}{remark}"
