"""The report of a debate, as it is printed."""

from typing import Any, Literal

from ab_review.records.base import Record, to_data

Side = Literal["A", "B"]
DebateOutcome = Literal["consensus", "stalemate"]


class Advice(Record, frozen=True):
    """What the debate recommends."""

    text: str
    steps: list[str]
    confidence: str
    confidence_reason: str
    favours: Side | None  # None after a consensus
    favours_reason: str | None
    positions: dict[Side, str | None]


class View(Record, frozen=True):
    """Where one side stands on a point."""

    agrees: bool | None
    reason: str
    reservation: str
    unexplained_reversal: bool


class DebatedPoint(Record, frozen=True):
    id: str
    same_as: list[str]
    kind: str
    text: str
    significant: bool
    standing: str
    swapped: bool
    views: dict[Side, View | None]


class ChangeOfMind(Record, frozen=True):
    id: str
    text: str
    side: Side
    round: int
    agrees: bool
    because: str


class DebateReport(Record, frozen=True):
    format_version: int
    id: str
    created: str
    folder: str
    request: str
    effort: str | None
    decision: dict[str, Any] | None
    usage: dict[str, Any]
    notes: list[str]
    status: Literal["unfinished", "consensus", "stalemate", "skipped", "accepted"]
    outcome: DebateOutcome | None
    reason: str | None
    rounds: int
    question: str
    framing: dict[str, Any]
    models: dict[Side, str]
    recommendation: Advice | None
    consensus: list[DebatedPoint]
    disagreements: list[DebatedPoint]
    changes: list[ChangeOfMind]
    open_questions: list[str]
    evidence: list[dict[str, Any]]
    results: list[dict[str, Any]]
    unchecked_sources: list[str]
    turns: list[dict[str, Any]]
    runs: list[dict[str, Any]]

    @property
    def exit_code(self) -> int:
        """A stalemate is an outcome too. Only a debate that stopped early is not."""
        return 3 if self.status == "unfinished" else 0

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        data: dict[str, Any] = to_data(self)
        return data
