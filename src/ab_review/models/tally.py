"""What a run has used, and the limit on what it may spend."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ab_review.errors import Incomplete
from ab_review.models import catalog
from ab_review.models.backend import Completion, Request


class Tally:
    def __init__(self, max_cost: float) -> None:
        self._max_cost, self._lock = max_cost, threading.Lock()
        self._counts = dict.fromkeys(("calls", "cached_calls", "input_tokens", "output_tokens"), 0)
        self._spent, self._reserved, self._priced = 0.0, 0.0, True
        self._price_known: dict[str, bool] = {}  # from the list, or else once a reply has given one

    def usage(self) -> dict[str, Any]:
        known = self._priced and all(self._price_known.values())
        return self._counts | {"cost_usd": round(self._spent, 6) if known else None}

    def afford(self, estimate: float) -> None:
        total = self._spent + self._reserved + estimate
        # With no estimate, the limit can still have been passed at a price that only the replies told us.
        if (total if estimate else self._spent) > self._max_cost:
            cause = f"This would cost about ${total:.3g}, over the max-cost limit of ${self._max_cost:g}."
            raise Incomplete(cause, "Narrow the scope, choose a cheaper model or raise --max-cost.")

    @contextmanager
    def calling(self, request: Request) -> Iterator[None]:
        """Counts an attempt, and holds back the price of its prompt so that other threads cannot spend it."""
        characters = sum(len(message.get("content") or "") for message in request.messages)
        estimate = catalog.cost(request.model, characters / catalog.CHARACTERS_PER_TOKEN, 0)
        with self._lock:
            self.afford(estimate or 0)
            self._reserved += estimate or 0
            self._price_known.setdefault(request.model, estimate is not None)
            self._counts["calls"] += 1
        try:
            yield
        finally:
            with self._lock:
                self._reserved -= estimate or 0

    def count_reply(self, model: str, reply: Completion) -> None:
        with self._lock:
            self._counts["input_tokens"] += reply.input_tokens
            self._counts["output_tokens"] += reply.output_tokens
            self._spent += reply.cost or 0
            self._priced &= reply.cost is not None
            self._price_known[model] = True

    def count_cached(self, turns: int) -> None:
        with self._lock:
            self._counts["cached_calls"] += turns
