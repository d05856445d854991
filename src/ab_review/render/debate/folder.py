"""The Markdown files of a debate's folder. Each generator yields whole blocks."""

from collections.abc import Iterable, Iterator

from ab_review.render.debate import wording
from ab_review.render.debate.wording import Item, Report
from ab_review.render.safe import backticks, inert, markdown, markdown_code, visible


def documents(report: Report) -> dict[str, str]:
    analyses = {
        f"analysis-{turn['side'].lower()}.md": _joined(_analysis(turn))
        for turn in report["turns"]
        if turn["round"] == 1
    }
    return {"summary.md": summary(report), "transcript.md": _joined(_transcript(report))} | analyses


def summary(report: Report) -> str:
    return _joined(_summary(report))


def _summary(report: Report) -> Iterator[str]:
    yield f"# {markdown(report['question'])}"
    if advice := report["recommendation"]:
        yield f"## {wording.advice_title(report)}"
        yield f"**{markdown(advice['text'])}**"
        yield "\n".join(f"{number}. {markdown(step)}" for number, step in enumerate(wording.steps(report), 1))
        yield f"Confidence: **{advice['confidence']}**. {markdown(advice['confidence_reason'])}"
    yield wording.outcome(report)
    yield from map(markdown, wording.favour(report))
    yield wording.decision(report)
    yield from (f"> {markdown(note)}" for note in report["notes"])
    if report["turns"]:
        yield from _section("Consensus", wording.consensus(report))
        yield "## Remaining disagreements"
        yield _table(report["disagreements"])
        yield from _section("Positions changed", wording.changes(report))
        yield from _section("Open questions", report["open_questions"])
        yield "## Sources"
        yield _sources([*report["evidence"], *report["results"]], report["unchecked_sources"])
    yield "---"
    yield markdown(wording.footer(report))


def _table(points: list[Report]) -> str:
    rows = [[wording.disputed(point), wording.view(point, "A"), wording.view(point, "B")] for point in points]
    lines = [f"| {' | '.join(map(markdown, row))} |" for row in rows]
    return "\n".join(["| Point | Side A | Side B |", "|---|---|---|", *lines]) if lines else "None."


def _analysis(turn: Report) -> Iterator[str]:
    yield f"# Side {turn['side']}'s analysis"
    yield f"Written alone, by {markdown_code(turn['model'])}."
    yield "## Position"
    yield markdown(turn["position"])
    for part in ("key_insights", "considerations", "recommendations"):
        yield from _section(part.replace("_", " ").capitalize(), turn.get(part, []))
    yield "## Sources"
    yield _turn_sources(turn)
    yield from _section("Open questions", turn.get("open_questions", []))
    yield "## Confidence"
    yield markdown(f"{turn.get('confidence', 'Not stated')}. {turn.get('confidence_reason', '')}")
    yield "## Suggested status"
    yield turn.get("suggested_status", "Not stated.")


def _transcript(report: Report) -> Iterator[str]:
    framing = report["framing"]
    yield f"# Transcript: {markdown(report['question'])}"
    yield f"Asked as: {markdown(report['request'])}"
    yield from (markdown(framing.get(part, "")) for part in ("context", "useful_answer"))
    for part in ("relevant_files", "constraints", "ambiguities"):
        yield from _section(part.replace("_", " ").capitalize(), framing.get(part, []))
    for turn in report["turns"]:
        yield f"## Round {turn['round']}, side {turn['side']} ({markdown_code(turn['model'])})"
        yield from _turn(turn)
    yield "## Commands" * bool(report["runs"])
    for run in report["runs"]:
        yield f"### {run['id']}: side {run['side']}, round {run['round']}, {run['ended']}"
        yield _block(f"$ {run['command']}\n{run['output']}")


def _turn(turn: Report) -> Iterator[str]:
    said = [f"Position: {turn['position']}"] if turn["round"] == 1 else []
    for response in turn.get("responses", []):
        extras = {"Reservation": response.get("reservation"), "Changed by": response.get("changed_because")}
        remarks = "".join(f" {name}: {text}" for name, text in extras.items() if text)
        said.append(f"{response['id']}, {response['stance']}: {response.get('reason', '')}{remarks}")
    if moved := turn.get("new_position"):
        said.append(f"New position: {moved['text']} Changed by: {moved.get('changed_because', 'not stated')}")
    said += [f"New point: {point['text']}" for point in turn.get("new_points", [])]
    yield _list(map(markdown, said))
    if any(turn.get(part) for part in ("evidence", "results", "sources")):
        yield f"Sources:\n\n{_turn_sources(turn)}"


def _turn_sources(turn: Report) -> str:
    return _sources([*turn.get("evidence", []), *turn.get("results", [])], turn.get("sources", []))


def _sources(items: list[Item], unchecked: list[str]) -> str:
    rows = [
        f"{'Checked' if each.checked else 'Failed the check'}: {markdown_code(each.place)} {markdown(each.remark)}"
        + "".join(f"\n  - {markdown(output)}" for output in each.outputs)
        for each in wording.cited(items)
    ]
    return _list([*rows, *(f"Not checked: {markdown_code(source)}" for source in unchecked)]) or "None."


def _section(title: str, entries: Iterable[str]) -> Iterator[str]:
    yield f"## {title}"
    yield _list(map(markdown, entries)) or "None."


def _list(entries: Iterable[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries if entry)


def _block(text: str) -> str:
    fence = backticks(text, least=3)
    return f"{fence}text\n{visible(text).rstrip()}\n{fence}"


def _joined(blocks: Iterable[str]) -> str:
    return inert("\n\n".join(filter(None, blocks)) + "\n")
