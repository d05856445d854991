"""Keeping each reply the moment it arrives, so that a debate stopped in mid-turn repeats no call."""

import shutil
import threading
from pathlib import Path
from typing import Any

from ab_review.config import Settings
from ab_review.errors import Incomplete
from ab_review.models.ask import Answer, Question, ask
from ab_review.models.backend import Completion, Request, Seat
from ab_review.models.session import Progress, Session
from ab_review.store import Cache, content_key


class JournalledSession(Session):
    """The shared cache is not used: it keeps only whole answers, and would give both sides the same one."""

    def __init__(self, settings: Settings, progress: Progress | None, folder: Path) -> None:
        super().__init__(settings, None, progress)
        self.stop = threading.Event()
        self._journal = folder
        self._cut_short: set[Seat] = set()

    def close(self) -> None:
        self.stop.set()
        super().close()

    def answer(self, seat: Seat, question: Question) -> Answer:
        try:
            answer = ask(self, seat, question)
        except Incomplete:
            if seat not in self._cut_short and not self.stop.is_set():
                self.forget(seat)  # the replies were unusable, and would be so again
            raise
        if self.stop.is_set():
            raise answer.error or Incomplete("The run was cancelled.")
        return answer

    def forget(self, seat: Seat) -> None:
        shutil.rmtree(self._folder(seat), ignore_errors=True)

    def call(self, seat: Seat, request: Request, *more: Any, **options: Any) -> Completion:
        cache, key = Cache(self._folder(seat)), content_key(seat.model, request.messages)
        if kept := cache.get(key):
            return Completion(kept["message"], kept["finish"])
        self._cut_short.add(seat)
        reply = super().call(seat, request, *more, **options)
        self._cut_short.discard(seat)
        cache.put(key, {"message": self._masked(reply.message), "finish": reply.finish})
        return reply

    def _masked(self, message: dict[str, Any]) -> dict[str, Any]:
        return {key: self.mask(value) if isinstance(value, str) else value for key, value in message.items()}

    def _folder(self, seat: Seat) -> Path:
        return self._journal / content_key(seat.role)[:8]
