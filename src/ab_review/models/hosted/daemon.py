"""The background worker. Each run gets a fork of it, and so no key, address or code outlives the connection."""

import gc
import json
import os
import select
import signal
import socket
import sys
import time
from pathlib import Path
from typing import NoReturn

from ab_review.models import worker
from ab_review.models.hosted import preload, server

_LONGEST_SLEEP = 5  # seconds between looks at whether this worker is still wanted
_NAMES_A_MESSAGE = 15  # macOS takes datagrams of 2 KB


class _Worker:
    def __init__(self, listener: socket.socket, inode: int, idle: float) -> None:
        self._listener = listener
        self._path = Path(listener.getsockname())
        self._inode = inode
        self._idle = idle
        self._pid = os.getpid()
        self._from_forks, self._to_worker = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)

    def run(self) -> None:
        gc.disable()
        preload.basics()
        os.utime(self._path, (0, 0))
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        last_used = time.monotonic()
        while self._path.stat().st_ino == self._inode:  # else another worker has taken its place
            ready, _, _ = select.select([self._listener, self._from_forks], [], [], min(self._idle, _LONGEST_SLEEP))
            if self._listener in ready:
                self._accept()
            elif self._from_forks in ready:
                last_used = time.monotonic()
                match json.loads(self._from_forks.recv(1 << 16)):
                    case list(names):
                        preload.load(names)
                    case seconds:
                        self._idle = seconds
            elif time.monotonic() - last_used >= self._idle or worker.installation() != self._path.name:
                self._path.unlink()

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        with connection:
            gc.freeze()  # or a fork's collector would copy every page
            if os.fork() == 0:
                try:
                    self._serve_run(connection)
                finally:
                    os._exit(0)

    def _serve_run(self, connection: socket.socket) -> None:
        self._listener.close()
        self._from_forks.close()
        gc.enable()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        loaded = set(sys.modules)
        lines = connection.makefile("rb")
        greeting = worker.Greeting(**json.loads(lines.readline()))
        if greeting.stop:
            self._path.unlink()
            os.kill(self._pid, signal.SIGTERM)
        elif greeting.idle is not None:
            self._tell_worker(greeting.idle)
        connection.sendall(str(self._pid).encode())
        server.serve(lines, connection.makefile("wb"))
        needed = preload.used_since(loaded)  # the worker loads these too, to spare the next fork
        for start in range(0, len(needed), _NAMES_A_MESSAGE):
            self._tell_worker(needed[start : start + _NAMES_A_MESSAGE])

    def _tell_worker(self, news: float | list[str]) -> None:
        self._to_worker.send(json.dumps(news).encode())


def main(descriptor: str, inode: str, idle: str) -> NoReturn:
    try:
        if os.fork() == 0:
            _Worker(socket.socket(fileno=int(descriptor)), int(inode), float(idle)).run()
    finally:
        os._exit(0)  # also when the socket is gone
