"""From the turns of a debate to its ledger and its outcome. Nothing here touches a model, a clock or a disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from ab_review.evidence.ids import plain_id
from ab_review.evidence.ledger import DEADLOCK_ROUNDS, Ledger, Point, Stance, stated

Item = dict[str, Any]  # a checked quote or result
Turn = dict[str, Any]  # a checked reply, with its `round`, `side` and `model`
Outcome = Literal["consensus", "stalemate"]

SIDES = "AB"


@dataclass(frozen=True)
class Statement:
    kind: Literal["position", "recommendation", "insight", "point"]
    text: str


@dataclass
class Score:
    """Build it with `replay`."""

    rounds_done: int
    ledger: Ledger = field(default_factory=Ledger)
    claims: dict[str, Statement] = field(default_factory=dict)
    reservations: dict[tuple[str, int], str] = field(default_factory=dict)
    positions: dict[int, str] = field(default_factory=dict)  # the id of the last one that each side raised
    hollow: set[tuple[str, int]] = field(default_factory=set)  # positions that a side agreed with while keeping another
    _twins: set[frozenset[str]] = field(default_factory=set)
    _cited: set[str] = field(default_factory=set)

    def differences(self) -> list[Point]:
        """A point that was passed over in silence is one of them."""
        return self.ledger.having(self.rounds_done, "unanswered", "disputed", "deadlocked")

    def outcome(self, limit: int) -> tuple[Outcome, str] | None:
        """With the reason. None while there is another round to hold."""
        if not self.rounds_done:
            return None
        left = [point for point in self.differences() if point.significant]
        # Two sides that have only given up their own answers have not agreed on one.
        if not left and self.held_position(0):
            return "consensus", "no significant disagreement is left"
        if left and all(map(self._stuck, left)):
            return "stalemate", "the same disagreements lasted two rounds with no new evidence"
        return ("stalemate", "the rounds ran out") if self.rounds_done >= limit else None

    def held_position(self, side: int) -> str | None:
        """The id of the position that this side holds: its own, or else one that it came round to."""
        held = [p for p in self.ledger.points if self._is_position(p.id) and holds(p, side)]
        return max(reversed(held), key=lambda point: point.author == side).id if held else None

    def alike(self, one: str, other: str) -> bool:
        """Two points say the same: in the same words, or because a side said so."""
        return frozenset((one, other)) in self._twins or _same(self.claims[one].text, self.claims[other].text)

    def note_twins(self, turn: Turn) -> None:
        """`same_as` ties a point that a side agrees with to its own, and a position only to a position."""
        for response in turn.get("responses", []):
            theirs, named = self.ledger.get(plain_id(response["id"])), str(response.get("same_as", "")).upper()
            if not theirs or theirs.author == turn["side"] or response["stance"] != "agree":
                continue
            for own in filter(None, map(self.ledger.get, re.findall(r"\b[AB]\d+\b", named))):
                if own.author == turn["side"] and self._is_position(own.id) == self._is_position(theirs.id):
                    self._twins.add(frozenset((own.id, theirs.id)))

    def _is_position(self, name: str) -> bool:
        return name in self.claims and self.claims[name].kind == "position"

    def _stuck(self, point: Point) -> bool:
        standing = point.standing(self.rounds_done)
        ignored = standing == "unanswered" and self.rounds_done - point.stances[0].round >= DEADLOCK_ROUNDS
        return ignored or standing == "deadlocked"

    def open_with(self, turn: Turn) -> None:
        self._raise(turn, Statement("position", turn["position"]), True)
        for text in turn.get("recommendations", []):
            self._raise(turn, Statement("recommendation", text), True)
        for text in turn.get("key_insights", []):
            self._raise(turn, Statement("insight", text), False)
        self._fresh_evidence(turn)

    def answer_with(self, turn: Turn) -> None:
        side, fresh = turn["side"], self._fresh_evidence(turn)
        responses = self._with_concession({plain_id(each["id"]): each for each in turn["responses"]}, side)
        # What a side gives up comes first, since that makes room for what it takes.
        for name, response in sorted(responses.items(), key=lambda entry: entry[1]["stance"] == "agree"):
            agrees, because = response["stance"] == "agree", stated(response.get("changed_because"))
            if agrees and self._would_hold_two(name, side):
                self.hollow.add((name, side))
                continue
            self.hollow.discard((name, side))
            backed = bool(fresh & {name, ""})
            self._take(name, Stance(side, turn["round"], agrees, response.get("reason", ""), because, backed))
            self.reservations[name, side] = stated(response.get("reservation"))
        if (moved := turn.get("new_position")) and stated(moved["text"]):
            self._move(turn, moved["text"], stated(moved.get("changed_because")))
        for raised in turn.get("new_points", []):
            self._raise(turn, Statement("point", raised["text"]), raised.get("significant", True))

    def _would_hold_two(self, name: str, side: int) -> bool:
        """Code cannot tell whether two positions conflict, so they differ until a side says that they are the same."""
        if not self._is_position(name) or holds(self.ledger.get(name), side):
            return False
        held = [point.id for point in self.ledger.points if self._is_position(point.id) and holds(point, side)]
        return bool(held) and not any(self.alike(name, each) for each in held)

    def _with_concession(self, responses: dict[str, Item], side: int) -> dict[str, Item]:
        """Taking the other's position and giving up one's own is one move, and a reason for either half serves both."""
        own, theirs = self.positions[side], self.positions[1 - side]
        taken, given_up = responses.get(theirs, {}), responses.get(own, {})
        because = stated(taken.get("changed_because")) or stated(given_up.get("changed_because"))
        conceded = given_up["stance"] == "disagree" if given_up else not self.alike(own, theirs)
        if taken.get("stance") != "agree" or not conceded or not because:
            return responses
        given_up = given_up or {"stance": "disagree", "reason": "Conceded to the other position."}
        return responses | {theirs: taken | {"changed_because": because}, own: given_up | {"changed_because": because}}

    def _move(self, turn: Turn, text: str, because: str) -> None:
        side, own = turn["side"], self.positions[turn["side"]]
        if _same(text, self.claims[own].text):
            return
        if holds(self.ledger.get(own), side):
            self._take(own, Stance(side, turn["round"], False, f"Now holds: {text}", because))
        if not holds(self.ledger.get(own), side):
            self._raise(turn, Statement("position", text), True)

    def _take(self, name: str, stance: Stance) -> None:
        self.ledger = self.ledger.take(name, stance)

    def _raise(self, turn: Turn, claim: Statement, significant: bool) -> None:
        side = turn["side"]
        own = [point.id for point in self.ledger.points if point.author == side]
        # Saying a thing again must not make it a new point, or a stalemate could be put off for ever.
        repeated = any(_same(claim.text, self.claims[name].text) for name in own)
        if claim.kind != "position" and (repeated or not stated(claim.text)):
            return
        name = f"{SIDES[side]}{len(own) + 1}"
        self.claims[name] = claim
        self.ledger = self.ledger.raise_point(name, side, turn["round"], significant)
        if claim.kind == "position":
            self.positions[side] = name

    def _fresh_evidence(self, turn: Turn) -> set[str]:
        """The points with checked evidence that nobody cited before. An empty id stands for the whole turn."""
        fresh = [item for item in verified(turn) if item["fingerprint"] not in self._cited]
        self._cited |= {item["fingerprint"] for item in fresh}
        return {name if (name := plain_id(item.get("point", ""))) in self.claims else "" for item in fresh}


def replay(turns: Sequence[Turn]) -> Score:
    score = Score(min(sum(turn["side"] == side for turn in turns) for side in (0, 1)))
    for _, group in groupby(in_order(turns), key=lambda turn: turn["round"]):
        pair = list(group)
        for turn in pair:  # first, so that one side's `same_as` serves both, whichever comes first
            score.note_twins(turn)
        for turn in pair:
            score.open_with(turn) if turn["round"] == 1 else score.answer_with(turn)
    return score


def in_order(turns: Sequence[Turn]) -> list[Turn]:
    return sorted(turns, key=lambda turn: (turn["round"], turn["side"]))


def holds(point: Point | None, side: int) -> bool:
    return bool(point and (stance := point.latest(side)) and stance.agrees)


def cited(turn: Turn) -> list[Item]:
    return [*turn.get("evidence", []), *turn.get("results", [])]


def verified(turn: Turn) -> list[Item]:
    return [item for item in cited(turn) if item["status"] == "VERIFIED"]


def words(text: str) -> tuple[str, ...]:
    """What is left of a sentence without case, spacing and stops. Signs stay: `a < b` is not `a > b`."""
    return tuple(re.findall(r"\w+|[^\w\s.,;:?`'\"]", text.casefold().rstrip("! ")))


def _same(one: str, other: str) -> bool:
    return words(one) == words(other)
