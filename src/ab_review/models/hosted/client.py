"""The back end for hosted models: it hands each request to the background worker, or else to a child process."""

import atexit
import itertools
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ab_review.models import worker
from ab_review.models.backend import Completion, Fault, Request
from ab_review.models.hosted import protocol
from ab_review.models.hosted.protocol import Call, CallOutcome, Channel, Lost
from ab_review.models.secrets import child_environment

_numbers = itertools.count()


class Hosted:
    """`keep_warm` is how long the worker may then stay idle. With 0, or if it fails, it is not used."""

    def __init__(
        self,
        headers: Sequence[tuple[str, str]] = (),
        keep_warm: float = 0,
        notify: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._headers = list(headers)
        self._keep_warm = keep_warm
        self._notify = notify
        self._environment = child_environment()
        self._lock = threading.Lock()
        self._connection: socket.socket | None = None
        self._to_worker: Channel | None = None
        self._closed = False

    def complete(self, request: Request, **extra: Any) -> Completion:
        call = Call(next(_numbers), request, self._headers, extra, self._environment, _folder())
        outcome = self._exchange(call)
        if outcome.fault:
            raise outcome.fault
        assert outcome.reply
        return outcome.reply

    def close(self) -> None:
        """The worker's fork for this run ends with the connection."""
        self._closed = True
        if self._connection:
            with suppress(OSError), self._connection:
                self._connection.shutdown(socket.SHUT_RDWR)

    def _exchange(self, call: Call) -> CallOutcome:
        with suppress(Lost):
            if channel := self._worker_channel():
                return channel.exchange(call)
        if self._closed:
            raise Fault("failed", "the run has ended")
        try:
            return _child.channel().exchange(call)
        except (Lost, OSError):
            raise Fault("busy", "the process that calls the model ended") from None

    def _worker_channel(self) -> Channel | None:
        with self._lock:
            if self._keep_warm and self._to_worker is None:
                try:
                    self._connection = worker.connect(self._keep_warm, self._notify)
                    self._to_worker = Channel(self._connection.makefile("rb"), self._connection.makefile("wb"))
                except (OSError, ValueError):
                    self._keep_warm = 0
                if self._closed:  # while the worker was starting
                    self.close()
            return self._to_worker


class _Child:
    """One for the whole program, so that its later runs do not wait for litellm again. It ends with the program."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._channel: Channel | None = None
        self._parent = 0

    def channel(self) -> Channel:
        with self._lock:
            if self._channel is None or self._channel.lost or self._parent != os.getpid():
                self._channel = self._start()
                self._parent = os.getpid()
            return self._channel

    def _start(self) -> Channel:
        process = subprocess.Popen(
            protocol.command("ab_review.models.hosted.server"),
            env=protocol.starting_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin and process.stdout
        atexit.register(_end, process, os.getpid())
        return Channel(process.stdout, process.stdin)


def _end(process: subprocess.Popen[bytes], parent: int) -> None:
    """A program that exits without this closes the child's input, which ends it too."""
    if os.getpid() == parent:
        process.kill()
        process.wait()


def _folder() -> str:
    """Variables may name a certificate or a credentials file by a relative path."""
    with suppress(OSError):
        return str(Path.cwd())
    return os.sep


_child = _Child()
