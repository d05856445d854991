"""The sentences that both forms of a debate's report use."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ab_review.records.base import from_data
from ab_review.records.evidence import Evidence
from ab_review.records.report import Usage
from ab_review.render import phrases
from ab_review.render.safe import one_line

Report = dict[str, Any]
Item = dict[str, Any]

_LONGEST_COMMAND, _LONGEST_OUTPUT = 60, 120


def sharpened(question: str) -> str:
    return f'Sharpened question: "{one_line(question)}"'


def outcome(report: Report) -> str:
    rounds = phrases.count(report["rounds"], "round")
    if report["outcome"]:
        return f"{report['outcome'].title()} after {rounds}: {report['reason']}."
    return f"No outcome: the debate stopped after {rounds}."


def decision(report: Report) -> str:
    """What the user decided, or what is theirs to decide."""
    command, advice = "git ab-review think", report["recommendation"]
    if report["status"] == "accepted":
        return f"You accepted this on {report['decision']['at'][:10]}. It is your decision, not a model's."
    if report["status"] == "skipped":
        return f"You skipped this debate on {report['decision']['at'][:10]}."
    if report["status"] == "unfinished":
        return f"To go on: {command} --resume {report['id']}"
    accept = f"{command} --accept {report['id']}"
    if not any(advice["positions"].values()):
        return f"Please decide yourself, or grant more rounds: {command} --resume {report['id']} --rounds N"
    if advice["favours"]:
        what = "the remaining points" if _position_is_shared(report) else "between the two"
        return f"Please decide {what}. To record side {advice['favours']}'s as your decision: {accept}"
    return f"To record it as your decision: {accept}"


def advice_title(report: Report) -> str:
    return "Recommendation" if report["outcome"] else "Provisional recommendation"


def favour(report: Report) -> list[str]:
    advice = report["recommendation"]
    if not advice or not advice["favours"] or not any(advice["positions"].values()):
        return []
    why = f"favours side {advice['favours']}, because {advice['favours_reason']}."
    if _position_is_shared(report):
        return [f"Both sides hold this position. On the remaining points it {why}"]
    other = "B" if advice["favours"] == "A" else "A"
    theirs = advice["positions"][other]
    return [f"This {why}", f"Side {other} holds: {theirs}" if theirs else f"Side {other} holds no position."]


def _position_is_shared(report: Report) -> bool:
    return any(point["text"] == report["recommendation"]["text"] for point in report["consensus"])


def steps(report: Report) -> list[str]:
    doubts = {point["text"]: _reservations(point) for point in report["consensus"]}
    return [step + doubts.get(step, "") for step in report["recommendation"]["steps"]]


def consensus(report: Report) -> list[str]:
    """What the recommendation has said already is only pointed to."""
    advice, points = report["recommendation"], {point["text"]: point for point in report["consensus"]}
    if not advice:
        return []
    position = points.pop(advice["text"], None)
    numbers = [str(number) for number, step in enumerate(advice["steps"], 1) if points.pop(step, None)]
    plural = "s" * (len(numbers) > 1)
    which = f"its step{plural}" if len(numbers) == len(advice["steps"]) else f"step{plural} {', '.join(numbers)}"
    if position:
        above = [f"The recommendation{f' and {which}' * bool(numbers)}, above.{_reservations(position)}"]
    else:
        above = [f"Step{plural} {', '.join(numbers)}, above."] * bool(numbers)
    return [*above, *(text + _reservations(point) for text, point in points.items())]


def _reservations(point: Report) -> str:
    return "".join(
        f" (Side {side}: {each['reservation']})" for side, each in point["views"].items() if each["reservation"]
    )


def disputed(point: Report) -> str:
    marks = ["minor"] * (not point["significant"]) + ["the sides swapped"] * point["swapped"]
    return f"{point['id']} {point['text']}" + (f" ({', '.join(marks)})" if marks else "")


def view(point: Report, side: str) -> str:
    if not (held := point["views"][side]):
        return "No answer."
    if held["agrees"] is None:
        return "Agreed without giving up its own position for a reason, which does not count."
    reversal = " It later reversed without saying why, which does not count." if held["unexplained_reversal"] else ""
    return f"{'Holds it.' if held['agrees'] else 'Rejects it.'} {held['reason']}".strip() + reversal


def changes(report: Report) -> list[str]:
    """One sentence for all that a side changed in one round for one reason."""
    groups: dict[tuple[str, int, str], list[str]] = {}
    for moved in sorted(report["changes"], key=lambda each: (each["round"], each["side"], each["agrees"])):
        advised = moved["text"] == report["recommendation"]["text"]
        what = f"{moved['id']} (the recommendation)" if advised else f'{moved["id"]} "{moved["text"]}"'
        move = f"{'came round to' if moved['agrees'] else 'gave up'} {what}"
        groups.setdefault((moved["side"], moved["round"], moved["because"]), []).append(move)
    return [
        f"Side {side} {' and '.join(moves)} in round {number}. Changed by: {because}"
        for (side, number, because), moves in groups.items()
    ]


class Cited(NamedTuple):
    place: str
    remark: str
    outputs: list[str]  # what a command is cited for
    checked: bool


def cited(items: Iterable[Item]) -> list[Cited]:
    """Each command that ran comes once, with all that it is cited for."""
    found: dict[object, Cited] = {}
    for number, item in enumerate(items):
        place = _place(item) if "file" in item else f"$ {_brief(item['command'])}"
        if item["status"] != "VERIFIED":
            found[number] = Cited(place, f"{item['status']}: {item.get('reason', 'withdrawn')}", [], False)
        elif "file" in item:
            found[number] = Cited(place, item.get("argument", ""), [], True)
        else:
            run = Cited(place, f"({item['ended']}; {item['run']} in transcript.md)", [], True)
            output = _clipped(" ".join(item["output"].split()), _LONGEST_OUTPUT)
            printed = f'Printed "{output}".' if output else "Printed nothing."
            found.setdefault(item["run"], run).outputs.append(f"{item.get('argument', '')} {printed}".strip())
    return list(found.values())


def _place(quote: Item) -> str:
    return phrases.place(from_data(quote, Evidence))


def _brief(command: str) -> str:
    first, more, _ = command.strip().partition("\n")
    return _clipped(first + " …" * bool(more), _LONGEST_COMMAND)


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest].rstrip()}…"


def sources(report: Report) -> dict[str, list[Cited]]:
    entries = cited([*report["evidence"], *report["results"]])
    return {
        "Sources, checked": [each for each in entries if each.checked],
        "Failed the check, and given no weight": [each for each in entries if not each.checked],
    }


def footer(report: Report) -> str:
    sides = [f"side {side}: {model}" for side, model in report["models"].items()]
    effort = [f"effort {report['effort']}"] * bool(report["effort"])
    spent = [phrases.usage(from_data(report["usage"], Usage))] if report["usage"] else []
    return " · ".join([f"debate {report['id']}", *sides, *effort, *spent])
