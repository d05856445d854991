"""One run's dealings with models: back ends, attempts and the deadline."""

import math
import os
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar, cast

from ab_review.config import Settings
from ab_review.errors import Incomplete, ReviewError
from ab_review.evidence.masks import masker
from ab_review.models.backend import Backend, Completion, Fault, Request, Seat
from ab_review.models.remedies import explain
from ab_review.models.tally import Tally
from ab_review.store import Cache

if TYPE_CHECKING:
    from ab_review.models.worker import Worker

T = TypeVar("T")

_ATTEMPTS = 3
_CALL_SECONDS = 300  # for a hosted model, when the run has no timeout
_LONGEST_PAUSE = 61  # so that a Retry-After of one minute is honoured
_DOWN_AFTER = 8  # calls in a row that used up their attempts; the rest of a large change is then not tried


class Progress(Protocol):
    def doing(self, seat: Seat, activity: str) -> None:
        """What a seat is doing now. `done` and `failed` end its turn."""

    def note(self, text: str) -> None: ...


class Silent:
    def doing(self, seat: Seat, activity: str) -> None:
        """Nobody is watching."""

    def note(self, text: str) -> None:
        """Nobody is watching."""


class Session:
    """Use it as a context manager. `close`, from any thread, cancels whatever is under way."""

    def __init__(
        self, settings: Settings, cache: Cache | None, progress: Progress | None = None, in_hook: bool = False
    ) -> None:
        self.settings, self.cache, self.in_hook = settings, cache, in_hook
        self.progress = progress or Silent()
        self.mask = masker(os.environ)
        self.started = time.monotonic()
        self.tally = Tally(settings.max_cost)
        self._keeps_warm = settings.keep_warm and os.environ.get("CI", "").lower() in ("", "0", "false")
        self._backends: dict[str, Backend] = {}
        self._without: dict[str, set[str]] = {}
        self._down: dict[str, list[ReviewError]] = {}
        self._opening, self._closed = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        for backend in list(self._backends.values()):
            backend.close()

    def usage(self) -> dict[str, Any]:
        return self.tally.usage() | {"seconds": round(time.monotonic() - self.started, 2)}

    def seconds_left(self) -> float:
        """Infinite without a timeout. Raises `Incomplete` once the run is cancelled or out of time."""
        if self._closed.is_set():
            raise Incomplete("The run was cancelled.")
        if (left := self.started + (self.settings.timeout or math.inf) - time.monotonic()) <= 0:
            raise self._out_of_time()
        return left

    def rejected(self, seat: Seat) -> set[str]:
        """The features, such as `tools` or `web`, that this seat's endpoint turned out not to take."""
        return self._without.setdefault(seat.model, set())

    def together(self, jobs: Sequence[Callable[[], T]], most: int | None = None) -> list[T]:
        """Run jobs at once and give their results in order. If one raises, this raises without waiting for the rest."""
        if len(jobs) < 2:
            return [job() for job in jobs]
        pool = ThreadPoolExecutor(most or len(jobs))
        try:
            futures = [pool.submit(job) for job in jobs]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def afford(self, estimate: float) -> None:
        """Raises `Incomplete` if this many USD more would pass `max-cost`."""
        self.tally.afford(estimate)

    def expect(self, seats: Sequence[Seat]) -> None:
        """A hint that these seats are about to be called."""
        if self._keeps_warm and (hosted := [seat for seat in seats if seat.kind == "api"]):
            cast("Worker", self._backend(hosted[0])).get_ready()

    def call(self, seat: Seat, request: Request, activity: str) -> Completion:
        """One turn of one model, with as many attempts as the fault deserves."""
        down = self._down.setdefault(seat.model, [])
        if len(down) >= _DOWN_AFTER:
            raise down[-1]
        attempt = 1
        while True:
            without = sorted(self.rejected(seat))
            try:
                reply = self._attempt(seat, replace(request, without=without), activity)
            except Fault as fault:
                pause = _pause(fault, attempt)
                if fault.kind == "rejected" and fault.feature not in without:
                    self.rejected(seat).add(fault.feature)
                elif fault.kind == "busy" and attempt < _ATTEMPTS and pause < min(self.seconds_left(), _LONGEST_PAUSE):
                    attempt += 1
                    self.progress.doing(seat, f"busy; attempt {attempt} of {_ATTEMPTS} in {pause:.0f}s")
                    self._closed.wait(pause)
                elif fault.kind == "timeout":
                    raise self._out_of_time() from None
                else:
                    error = explain(seat, fault, attempt, self.mask, self.settings.api_base)
                    down += [error] * (fault.kind == "busy")
                    raise error from None
            else:
                down.clear()
                return reply

    def _attempt(self, seat: Seat, request: Request, activity: str) -> Completion:
        self.seconds_left()
        backend = self._wait_for(lambda: self._backend(seat), None)  # opening may mean a download
        timeout = self.seconds_left() if self.settings.timeout else None if seat.kind == "local" else _CALL_SECONDS
        with self.tally.calling(request):
            self.progress.doing(seat, activity)
            reply = self._wait_for(lambda: backend.complete(replace(request, timeout=timeout)), timeout)
            self.tally.count_reply(seat.model, reply)
        return reply

    def _wait_for(self, job: Callable[[], T], timeout: float | None) -> T:
        """In a thread that can be abandoned, since a socket's own timeout does not stop a reply that trickles."""
        future: Future[T] = Future()

        def work() -> None:
            try:
                future.set_result(job())
            except Exception as error:  # noqa: BLE001 - raised again in the waiting thread
                future.set_exception(error)

        started = time.monotonic()
        threading.Thread(target=work, daemon=True).start()
        while not wait([future], 0.05).done:
            self.seconds_left()
            if timeout and time.monotonic() - started > timeout:
                raise Fault("timeout", "")
        return future.result()

    def _out_of_time(self) -> Incomplete:
        cause = f"The timeout of {self.settings.timeout or _CALL_SECONDS:g} seconds ran out."
        return Incomplete(cause, "Run again (answers so far are kept), or raise the `timeout` setting.")

    def _backend(self, seat: Seat) -> Backend:
        name = "api" if seat.kind == "api" else seat.model
        with self._opening:
            if name not in self._backends:
                self._backends[name] = self._open(seat)
            self.seconds_left()  # `close` may have come too early to see this one
            return self._backends[name]

    def _open(self, seat: Seat) -> Backend:
        if seat.kind == "local":
            from ab_review.models.local import Local

            return Local(seat.model, not self.in_hook, self.progress.note)
        if seat.kind == "cli":
            from ab_review.models.agent_cli import AgentCli

            return AgentCli(seat.model)
        if self._keeps_warm:
            from ab_review.models.worker import Worker

            return Worker(self.settings.keep_warm, self.progress.note)
        from ab_review.models.api import Api

        return Api()


def _pause(fault: Fault, attempt: int) -> float:
    return 0.4 * 2.0**attempt * random.uniform(0.5, 1) if fault.retry_after is None else fault.retry_after
