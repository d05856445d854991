"""The report of a debate, worked out from its record by code alone."""

from collections.abc import Iterable, Sequence
from typing import Any

from ab_review.evidence.ledger import Point, stated
from ab_review.think.points import SIDES, Item, Score, Turn, cited, holds, in_order, replay, verified, words

State = dict[str, Any]  # see schemas/debate-record.schema.json
Report = dict[str, Any]

CALLER = "caller"  # in place of a model: the coding agent that is itself side A
_CONFIDENCE = ("low", "medium", "high")
_WEIGHTS = {"strong": 3, "moderate": 2, "weak": 1}


def build_report(state: State) -> Report:
    # Neither analysis is let out until both exist.
    turns = in_order(state["turns"]) if len(state["turns"]) > 1 else []
    score, framing = replay(turns), state["framing"] or {}
    outcome, reason = score.outcome(state["rounds"]) or (None, None)
    status = (state["decision"] or {}).get("kind") or outcome or "unfinished"
    return {
        "format_version": 1,
        **{key: state[key] for key in ("id", "created", "folder", "request", "effort", "decision", "usage", "notes")},
        "status": status,
        "outcome": outcome,
        "reason": reason,
        "rounds": score.rounds_done,
        "question": framing.get("question") or state["request"],
        "framing": framing,
        "models": dict(zip(SIDES, state["models"], strict=True)),
        "recommendation": _recommendation(score, turns, outcome) if score.rounds_done else None,
        "consensus": [
            _point(score, *group) for group in _folded(score, score.ledger.having(score.rounds_done, "agreed"))
        ],
        "disagreements": [_point(score, point) for point in score.differences()],
        "changes": _changes(score),
        "open_questions": _unique(text for side in (0, 1) for text in _last(turns, side, "open_questions") or []),
        "evidence": _items(turns, "evidence"),
        "results": _items(turns, "results"),
        "unchecked_sources": _unique(text for turn in turns for text in turn.get("sources", [])),
        "turns": [turn | {"side": SIDES[turn["side"]]} for turn in turns],
        "runs": [run | {"side": SIDES[run["side"]]} for run in state["runs"] if turns],
    }


def _folded(score: Score, points: Sequence[Point]) -> list[list[Point]]:
    """Points that say the same as one group, led by the fullest. Each is like its leader, so no chain loses one."""
    groups: list[list[Point]] = []
    for point in sorted(points, key=lambda each: (not each.significant, -len(score.claims[each.id].text))):
        if group := next((each for each in groups if score.alike(each[0].id, point.id)), None):
            group.append(point)
        else:
            groups.append([point])
    return sorted(groups, key=lambda group: min(map(points.index, group)))


def _point(score: Score, point: Point, *twins: Point) -> dict[str, Any]:
    claim = score.claims[point.id]
    hollow = [(point.id, side) in score.hollow for side in (0, 1)]
    both_gave_way = claim.kind == "position" and any(hollow) and len({side for _, side in score.hollow}) == 2
    return {
        "id": point.id,
        "same_as": [twin.id for twin in twins],
        "kind": claim.kind,
        "text": claim.text,
        "significant": point.significant,
        "standing": point.standing(score.rounds_done),
        "swapped": both_gave_way or (not holds(point, point.author) and holds(point, 1 - point.author)),
        "views": {name: _view(score, side, point) for side, name in enumerate(SIDES)},
    }


def _view(score: Score, side: int, point: Point) -> dict[str, Any] | None:
    stance, hollow = point.latest(side), (point.id, side) in score.hollow
    if not stance and not hollow:
        return None
    refused = bool(stance and any(each.side == side and each.round > stance.round for each in point.refused))
    return {
        "agrees": stance.agrees if stance else None,
        "reason": next((each.reason for each in reversed(point.stances) if each.side == side and each.reason), ""),
        "reservation": score.reservations.get((point.id, side), "") if holds(point, side) else "",
        "unexplained_reversal": refused or hollow,
    }


def _changes(score: Score) -> list[dict[str, Any]]:
    changes = []
    for point in score.ledger.points:
        # A first stance that names what persuaded it is a concession too.
        first = next((stance for stance in point.stances if stance.side != point.author), None)
        persuaded = [first] if first and first.agrees and first.changed_because else []
        changes += [
            {"id": point.id, "text": score.claims[point.id].text, "side": SIDES[stance.side], "round": stance.round}
            | {"agrees": stance.agrees, "because": stance.changed_because}
            for stance in [*persuaded, *point.reversals()]
        ]
    return sorted(changes, key=lambda change: (change["round"], change["side"]))


def _recommendation(score: Score, turns: Sequence[Turn], outcome: str | None) -> dict[str, Any]:
    side, why = _favoured(score, turns)
    sides = (0, 1) if outcome == "consensus" else (side,)
    held = [point for point in score.ledger.points if all(holds(point, each) for each in sides)]
    groups = [[point.id for point in group] for group in _folded(score, held)]
    own = score.held_position(side)
    positions = [group for group in reversed(groups) if score.claims[group[0]].kind == "position"]
    chosen = max(positions, key=lambda group: own in group)[0] if positions else None
    steps = [group[0] for group in groups if any(score.claims[name].kind == "recommendation" for name in group)]
    confidence, because = _confidence(turns, sides, settled=outcome == "consensus")
    return {
        "text": score.claims[chosen].text
        if chosen
        else "Both sides gave up their positions, and neither took another.",
        "steps": [score.claims[name].text for name in steps if name != chosen],
        "confidence": confidence,
        "confidence_reason": because,
        "favours": None if outcome == "consensus" else SIDES[side],
        "favours_reason": None if outcome == "consensus" else why,
        "positions": {
            name: score.claims[its].text if (its := score.held_position(each)) else None
            for each, name in enumerate(SIDES)
        },
    }


def _favoured(score: Score, turns: Sequence[Turn]) -> tuple[int, str]:
    """The first of these measures that tells the sides apart."""
    own = [[turn for turn in turns if turn["side"] == side] for side in (0, 1)]
    failed = [sum(len(cited(turn)) - len(verified(turn)) for turn in each) for each in own]
    measures = {
        "only it still holds a position": [int(score.held_position(side) is not None) for side in (0, 1)],
        "more of its evidence passed the check": [_weight(each) for each in own],
        "less of its evidence failed the check": [-count for count in failed],
        "the checked evidence is level, and it is the more confident": [_level(turns, side) for side in (0, 1)],
    }
    for why, (first, second) in measures.items():
        if first != second:
            return int(second > first), why
    return 0, "it comes first: neither the checked evidence nor their confidence tells them apart"


def _weight(turns: Sequence[Turn]) -> int:
    """A command's result weighs as much as a strong quote, and nothing counts twice."""
    items = {item["fingerprint"]: item for turn in turns for item in verified(turn)}
    return sum(_WEIGHTS[item.get("strength", "strong")] for item in items.values())


def _confidence(turns: Sequence[Turn], sides: Sequence[int], settled: bool) -> tuple[str, str]:
    side = min(sides, key=lambda each: _level(turns, each))
    checked = len({item["fingerprint"] for turn in turns if turn["side"] in sides for item in verified(turn)})
    level = min(_level(turns, side), 2 if settled and checked else 1)
    backing = f"{checked} piece{'s' * (checked != 1)} of checked evidence" if checked else "no checked evidence"
    standing = f"Both sides agree, with {backing}." if settled else f"The sides differ, and this one has {backing}."
    return _CONFIDENCE[level], f"{standing} {_last(turns, side, 'confidence_reason') or ''}".strip()


def _level(turns: Sequence[Turn], side: int) -> int:
    return _CONFIDENCE.index(_last(turns, side, "confidence") or "low")


def _last(turns: Sequence[Turn], side: int, field: str) -> Any:
    return next((turn[field] for turn in reversed(turns) if turn["side"] == side and field in turn), None)


def _items(turns: Sequence[Turn], field: str) -> list[Item]:
    """Each once, those that passed the check first."""
    found: dict[object, Item] = {}
    for turn in turns:
        for item in turn.get(field, []):
            key = (item["status"], item.get("fingerprint") or item["command"], item.get("output"))
            found.setdefault(key, item | {"side": SIDES[turn["side"]], "round": turn["round"]})
    return sorted(found.values(), key=lambda item: item["status"] != "VERIFIED")


def _unique(texts: Iterable[str]) -> list[str]:
    return list({words(text): text for text in map(stated, texts) if text}.values())
