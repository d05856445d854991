"""One review, from a captured change to its report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ab_review.briefing.brief import Brief, Briefing
from ab_review.briefing.parts import too_large
from ab_review.errors import Incomplete, NoModel
from ab_review.evidence.check import Checker
from ab_review.evidence.gate import Report
from ab_review.git.capture import Change
from ab_review.models import catalog
from ab_review.models.backend import Seat
from ab_review.models.session import Session
from ab_review.review.hearing import Court, Hearing
from ab_review.review.memory import Memory
from ab_review.review.questions import Questions
from ab_review.review.report import Reporter, describe_file, describe_scope
from ab_review.review.waiver_file import read_waivers
from ab_review.store import Cache, content_key

# For estimates, in tokens: a typical reply, and the tools and schema that go with each request.
_REPLY, _OVERHEAD = 700, 600


@dataclass(frozen=True)
class Estimate:
    """For one turn of each seat. Tool turns, repairs and long reasoning come on top."""

    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    known_cost: float  # of the seats whose price is known


class Review:
    """`choose` is called only once there is something to review. Without a `memory`, earlier runs play no part."""

    def __init__(
        self,
        change: Change,
        session: Session,
        choose: Callable[[], tuple[Seat, Seat, Seat]],
        memory: Cache | None = None,
    ) -> None:
        self.change, self._session, self._choose, self._cache = change, session, choose, memory
        self._checker = Checker(change.source)
        self._questions = Questions(self._checker, change.snapshot)

    @cached_property
    def seats(self) -> tuple[Seat, Seat, Seat]:
        return self._choose()

    @cached_property
    def briefs(self) -> list[Brief]:
        return [self._briefing.brief(part) for part in self._briefing.parts]

    def run(self) -> Report:
        """Raises `NoModel` unless a finding already blocks. Every other failure is in the report."""
        session, change = self._session, self.change
        reporter = Reporter(change, session.settings, self._checker, read_waivers(change))
        seats: tuple[Seat, ...] = ()
        try:
            hearings = []
            if change.reviewable:
                self._check_size()
                seats = self.seats
                if self._first_sight():
                    session.expect(seats)
                # Looking in the cache takes time, and matters only if the whole would be too dear.
                if self.estimate(use_cache=False).known_cost > session.settings.max_cost:
                    session.afford(self.estimate().known_cost)
                hearings = self._hear()
        except Incomplete as error:
            hearings = [Hearing(tuple(change.reviewable), errors=(error,))]
        report = reporter.report(hearings, seats, session.usage())
        refusal = next((error for each in hearings for error in each.errors if isinstance(error, NoModel)), None)
        if refusal and report["status"] != "blocked":
            raise refusal
        if hearings:
            report["gone"] = self._memory.gone
            self._memory.record(report, (hearing.part for hearing in hearings if hearing.judgment))
        return report

    def plan(self) -> dict[str, Any]:
        """What `run` would send, and about what it would cost."""
        reviewable, api_base = self.change.reviewable, self._session.settings.api_base
        self._check_size()
        estimate = self.estimate() if reviewable else Estimate(0, 0, 0, 0.0, 0.0)
        seats, briefs = (self.seats, self.briefs) if reviewable else ((), [])
        return {
            "dry_run": True,
            "scope": describe_scope(self.change.comparison),
            "models": {seat.role.lower(): seat.model for seat in seats},
            "destinations": sorted({catalog.destination(seat, api_base) for seat in seats if seat.model != "auto"}),
            "files": [describe_file(file, file.left_out) for file in self.change.files],
            "parts": [
                {"files": [file.path for file in each.part], "lines": sum(file.size for file in each.part)}
                for each in briefs
            ],
            "estimate": {key: value for key, value in vars(estimate).items() if key != "known_cost"},
            "max_cost": self._session.settings.max_cost,
        }

    def _first_sight(self) -> bool:
        """A cheap guess at whether the cache lacks this change, which only the finished prompts can settle."""
        key = content_key("seen", self.change.comparison.old_tree, self.change.comparison.new_tree)
        if self._cache and not self._cache.get(key):
            self._cache.put(key, True)
            return True
        return False

    def _check_size(self) -> None:
        if refusal := too_large(self.change.reviewable, self._session.settings.max_lines):
            raise refusal

    def estimate(self, use_cache: bool = True) -> Estimate:
        """What is still to pay: answers in the cache are free."""
        turns: list[tuple[Seat, float]] = []
        for brief in self.briefs:
            tokens = self._questions.advocate("pro", brief).characters / catalog.CHARACTERS_PER_TOKEN + _OVERHEAD
            due = self._court.unanswered(brief) if use_cache else self.seats
            turns += [(seat, tokens + _REPLY * (seat is self.seats[2])) for seat in due]
        costs = [catalog.cost(seat.model, tokens, _REPLY) for seat, tokens in turns]
        known = sum(filter(None, costs), 0.0)
        input_tokens = round(sum(tokens for _, tokens in turns))
        return Estimate(len(turns), input_tokens, _REPLY * len(turns), None if None in costs else known, known)

    @cached_property
    def _briefing(self) -> Briefing:
        return Briefing(self.change, self.seats, self._session.settings.rules, self._cache)

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self._cache, self.change, self._checker)

    @cached_property
    def _court(self) -> Court:
        return Court(self._session, self.seats, self._briefing, self._questions, self._memory)

    def _hear(self) -> list[Hearing]:
        court, count = self._court, len(self.briefs)
        for seat in self.seats if count == 1 else ():  # with more parts, each has rows of its own
            self._session.progress.doing(seat, "waiting")
        jobs = [partial(court.hear, brief, f" {n}/{count}" * (count > 1)) for n, brief in enumerate(self.briefs, 1)]
        return [hearing for heard in self._session.together(jobs, self._session.settings.jobs) for hearing in heard]
