"""Reviews that one tool call starts and a later one collects. They last as long as the server does."""

import secrets
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ab_review.api.agents import open_agent_scope
from ab_review.api.reviews import review_target
from ab_review.git.scopes import Scope
from ab_review.mcp.jobs import ToolJob, ToolResult
from ab_review.records.base import to_data
from ab_review.render.agents.compact import compact_report


class StartedReview:
    def __init__(self, scope: Scope, folder: Path, flags: Mapping[str, Any]) -> None:
        self.ticket = secrets.token_hex(4)
        self.scope, self.folder, self._flags = scope, folder, flags
        self.snapshot_taken = threading.Event()
        self.collected = False
        self.job = ToolJob(self._review)

    def _review(self, job: ToolJob) -> ToolResult:
        with open_agent_scope(self.scope, self.folder, self._flags, job.caller) as (target, settings):
            self.snapshot_taken.set()
            reply: ToolResult = to_data(compact_report(review_target(target, settings, job.caller)))
            return reply


class StartedReviews:
    def __init__(self) -> None:
        self._by_ticket: dict[str, StartedReview] = {}

    def start(self, scope: Scope, folder: Path, flags: Mapping[str, Any]) -> StartedReview:
        review = StartedReview(scope, folder, flags)
        self._by_ticket[review.ticket] = review
        return review

    def find(self, ticket: str) -> StartedReview | None:
        return self._by_ticket.get(ticket.strip())

    def uncollected(self) -> list[StartedReview]:
        return [review for review in list(self._by_ticket.values()) if not review.collected]

    def close(self) -> None:
        for review in self.uncollected():
            review.job.end()
