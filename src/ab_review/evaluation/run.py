"""Running every case through both methods. Finished trials are kept, so a stopped run resumes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ab_review import __version__
from ab_review.config import Settings
from ab_review.errors import Incomplete, ReviewError
from ab_review.evaluation import figures
from ab_review.evaluation.cases import Case, comparison_for
from ab_review.evaluation.trial import METHODS, Outcome, run_trial, single_question
from ab_review.git.capture import capture
from ab_review.git.repo import Repo
from ab_review.models import catalog
from ab_review.models.backend import Seat
from ab_review.models.session import Session
from ab_review.review.run import Review
from ab_review.store import Cache, content_key


class Trial(NamedTuple):
    case: Case
    method: str
    key: str
    estimate: float | None


class Evaluation:
    """The answer cache is not used, so that costs and times are those of real calls."""

    def __init__(
        self, root: Path, cases: Sequence[Case], settings: Settings, seats: tuple[Seat, Seat, Seat], cache: Cache
    ) -> None:
        self._root, self._cases, self._seats, self._cache = root, cases, seats, cache
        # Naming a source for `fail-on` makes the embedded model gate like any other, which is what is measured.
        self._settings = replace(settings, sources={**settings.sources, "fail-on": "--fail-on"})
        self._sessions: list[Session] = []
        self._errors: dict[str, str] = {}
        self._trials = [trial for case in cases for trial in self._plan(case)]
        stored = {} if settings.no_cache else {trial.key: cache.get(trial.key) for trial in self._trials}
        self._outcomes = {key: Outcome(**value) for key, value in stored.items() if value}

    @property
    def waiting(self) -> list[Trial]:
        return [trial for trial in self._trials if trial.key not in self._outcomes]

    def estimate(self) -> float | None:
        costs = [trial.estimate for trial in self.waiting]
        return None if None in costs else sum(filter(None, costs), 0.0)

    def run(self, advance: Callable[[], None]) -> None:
        with Session(self._settings, None) as runner:
            runner.afford(sum(trial.estimate or 0 for trial in self.waiting))
            try:
                runner.together([partial(self._try, trial, advance) for trial in self.waiting], self._settings.jobs)
            finally:
                for session in self._sessions:
                    session.close()

    def result(self) -> dict[str, Any]:
        def finished(method: str, label: str) -> list[Outcome]:
            wanted = (each.key for each in self._trials if (each.method, each.case.label) == (method, label))
            return [self._outcomes[key] for key in wanted if key in self._outcomes]

        return {
            "format_version": 1,
            "models": {seat.role.lower(): seat.model for seat in self._seats},
            "fail_on": list(self._settings.fail_on),
            "unfinished": len(self.waiting),
            "estimated_cost_usd": self.estimate(),
            **{method: figures.summarise(finished(method, "bug"), finished(method, "clean")) for method in METHODS},
            "cases": [
                asdict(case) | {each.method: self._row(each) for each in self._trials if each.case == case}
                for case in self._cases
            ],
        }

    def _row(self, trial: Trial) -> dict[str, Any]:
        outcome = self._outcomes.get(trial.key)
        return asdict(outcome) if outcome else {"error": self._errors.get(trial.key, "not run")}

    @contextmanager
    def _review(self, case: Case, settings: Settings) -> Iterator[tuple[Review, Session]]:
        with Repo(self._root) as repo:
            change = capture(repo, comparison_for(repo, case), settings)
            with Session(settings, None) as session:
                yield Review(change, session, lambda: self._seats), session

    def _plan(self, case: Case) -> list[Trial]:
        settings = self._settings
        with self._review(case, settings) as (review, _):
            if not review.change.reviewable:
                raise ReviewError(
                    f"The case {case.commit[:7]} has nothing to review.", "Check its `paths` and `exclude`."
                )
            changed = [file.path for file in review.change.reviewable]
            if stray := [each for each in case.lines if each.rpartition(":")[0] not in changed]:
                cause = f"The case {case.commit[:7]} does not change the file of '{stray[0]}'."
                raise ReviewError(cause, f"In `lines`, name one of: {', '.join(changed[:5])}.")
            asked = [single_question(review.change, brief) for brief in review.briefs]
            whole = review.estimate()
        # A single pass is about one of the pipeline's three calls.
        single = catalog.cost(self._seats[1].model, whole.input_tokens / 3, whole.output_tokens / 3)
        setup = [(seat.model, catalog.base_url(seat.model, settings.api_base)) for seat in self._seats]
        identity = (__version__, asdict(case), setup, settings.effort, settings.fail_on, settings.repairs)
        texts = [(each.system, each.shared, each.task) for each in asked]
        return [
            Trial(case, method, content_key(method, identity, texts), cost)
            for method, cost in zip(METHODS, (whole.cost_usd, single), strict=True)
        ]

    def _try(self, trial: Trial, advance: Callable[[], None]) -> None:
        left = self._settings.max_cost - sum(session.usage()["cost_usd"] or 0 for session in self._sessions)
        try:
            with self._review(trial.case, replace(self._settings, max_cost=max(left, 0))) as (review, session):
                self._sessions.append(session)
                self._outcomes[trial.key] = run_trial(trial.method, trial.case, review, session)
            self._cache.put(trial.key, asdict(self._outcomes[trial.key]))
        except Incomplete as error:
            self._errors[trial.key] = error.cause
        advance()
