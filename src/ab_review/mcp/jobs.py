"""Blocking work in a thread, watched from a tool call that reports its progress and can cancel it."""

import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any

import anyio

from ab_review.evidence.masks import mask
from ab_review.models.backend import Seat
from ab_review.render.safe import one_line

Result = dict[str, Any]
Tell = Callable[[str], Awaitable[None]]

_POLL, _HEARTBEAT, _CLEARING_UP = 0.02, 5, 5


class Job:
    """Starts at once. It is also the `Progress` of whatever it runs."""

    def __init__(self, work: Callable[["Job"], Result]) -> None:
        self.future: Future[Result] = Future()
        self.cancelled = False
        self._news: SimpleQueue[str] = SimpleQueue()
        self._stoppers: list[Callable[[], None]] = []
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def doing(self, seat: Seat, activity: str) -> None:
        # A tool's arguments would give away how the reviewer is thinking before its analysis is due.
        self.note(f"{seat.role}: {activity.partition(' {')[0]}")

    def note(self, text: str) -> None:
        self._news.put(one_line(mask(text)))

    def on_cancel(self, stop: Callable[[], None]) -> None:
        self._stoppers.append(stop)
        if self.cancelled:
            stop()

    def cancel(self) -> None:
        self.cancelled = True
        for stop in self._stoppers:
            stop()

    def end(self) -> None:
        """Cancel, and give it a moment to clear away its children and scratch folders."""
        self.cancel()
        wait([self.future], _CLEARING_UP)

    async def watch(self, tell: Tell, seconds: float = float("inf")) -> bool:
        """Whether it ended in time. If the watcher is cancelled, so is the job."""
        started = told = time.monotonic()
        try:
            while True:
                done, now = self.future.done(), time.monotonic()
                if now - told > _HEARTBEAT:  # clients that time a call out start again at each report
                    self.note(f"Still working, after {now - started:.0f}s")
                while not self._news.empty():
                    told = now
                    await tell(self._news.get())
                if done or now - started >= seconds:
                    return done
                await anyio.sleep(_POLL)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(self.end)
            raise

    def _run(self, work: Callable[["Job"], Result]) -> None:
        try:
            self.future.set_result(work(self))
        except Exception as error:  # noqa: BLE001 - raised again by `future.result`
            self.future.set_exception(error)
