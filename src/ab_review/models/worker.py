"""A background process that keeps litellm imported, as git's credential cache keeps a password.

It holds only code. Each run gets a fork of it with that run's own environment, and the fork ends with the
connection. Whatever goes wrong with it, the run goes on in process.
"""

import gc
import itertools
import json
import os
import queue
import re
import select
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ab_review import __version__
from ab_review.models import catalog, preload
from ab_review.models.api import Api
from ab_review.models.backend import Completion, Fault, Request
from ab_review.store import content_key

_STARTING = 60  # seconds that a new worker may take to import litellm
_ANSWERING = 3  # and that an older one may take to answer
# What decides the code that is loaded, and litellm's switches, which it reads once on import. No key or address.
_READ_ON_IMPORT = (
    r"PYTHON(?:PATH|HOME|USERBASE)|LD_LIBRARY_PATH"
    r"|LITELLM_(?:USER_AGENT|SSL_CIPHERS|\w+_PARAMS|\w+_PROMPT_CACHING(?:_TTL)?|ROUTE_ALL_\w+)"
)


def socket_path() -> Path | None:
    """One for each user, installation and version. None where there is no fork or no private folder."""
    if not hasattr(os, "fork"):
        return None
    try:
        folder = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir()).absolute()
        folder /= f"ab-review-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        facts = folder.lstat()
        private = stat.S_ISDIR(facts.st_mode) and facts.st_uid == os.getuid() and not facts.st_mode & 0o077
        return folder / _installation() if private else None
    except OSError:
        return None


def running(stop: bool = False) -> int | None:
    """The worker's process id, if there is one."""
    with suppress(OSError, ValueError, KeyError):
        if path := socket_path():
            with _connect(path) as connection:
                pid: int = _greet(connection, path, {"stop": stop})["pid"]
                return pid
    return None


class Worker:
    """The back end. All of a run's calls share one connection, and so one fork."""

    def __init__(self, idle: float, notify: Callable[[str], None]) -> None:
        self._idle, self._notify = idle, notify
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._waiting: dict[int, queue.SimpleQueue[dict[str, Any] | None]] = {}
        self._connection: socket.socket | None = None
        self._lost = self._closed = False

    def complete(self, request: Request) -> Completion:
        number, answers = next(self._numbers), queue.SimpleQueue[dict[str, Any] | None]()
        self._waiting[number] = answers
        self._tell({"number": number, "request": vars(request)})
        answer = None if self._lost else answers.get()
        if self._closed:
            raise Fault("failed", "the run has ended")
        if answer is None:
            return Api().complete(request)
        if "fault" in answer:
            raise Fault(**answer["fault"])
        return Completion(**answer["reply"])

    def get_ready(self) -> None:
        """If a worker is there, have this run's fork made and warmed while the caller writes its prompts."""
        if (path := socket_path()) and path.exists():
            threading.Thread(target=self._tell, args=({"rehearse": True},), daemon=True).start()

    def close(self) -> None:
        self._closed = True
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def _tell(self, message: dict[str, Any]) -> None:
        with self._lock:
            try:
                if not self._lost:
                    self._connection = self._connection or self._open()
                    if self._closed:  # while the worker was starting
                        self.close()
                    _send(self._connection, message)
            except (OSError, ValueError):
                self._lost = True

    def _open(self) -> socket.socket:
        if (path := socket_path()) is None:
            raise OSError("no place for a socket")
        try:
            connection = _connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            if _start(path, self._idle):
                self._notify("Started a background worker to make later reviews quick (`keep-warm 0` turns it off).")
            connection = _connect(path)
        _greet(connection, path, {"environment": dict(os.environ), "folder": str(Path.cwd()), "idle": self._idle})
        threading.Thread(target=self._receive, args=(connection,), daemon=True).start()
        return connection

    def _receive(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError), connection, connection.makefile("rb") as lines:
            for answer in map(json.loads, lines):
                self._waiting.pop(answer["number"]).put(answer)
        self._lost = True
        for answers in list(self._waiting.values()):
            answers.put(None)


def _inherited() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if re.fullmatch(_READ_ON_IMPORT, name)}


def _installation() -> str:
    code = [*sorted(Path(__file__).parent.glob("*.py")), catalog.litellm_folder() / "__init__.py"]
    stamps = [(facts.st_ino, facts.st_mtime) for facts in map(Path.stat, code)]
    return content_key(__version__, sys.prefix, stamps, _inherited())[:12]


def _send(connection: socket.socket, message: dict[str, Any]) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def _connect(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(_ANSWERING)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection


def _greet(connection: socket.socket, path: Path, hello: dict[str, Any]) -> Any:
    try:
        # The worker dates its socket to 1970 once it has imported litellm.
        connection.settimeout(max(path.stat().st_mtime + _STARTING - time.time(), _ANSWERING))
        _send(connection, hello)
        answer = json.loads(connection.recv(1000))
    except (OSError, ValueError) as error:
        connection.close()
        if isinstance(error, TimeoutError):
            path.unlink(missing_ok=True)  # it is stuck, so the next run starts another
        raise
    connection.settimeout(None)
    return answer


def _start(path: Path, idle: float) -> bool:
    """False if another run was first. The socket is bound here, so runs can queue while the worker is importing."""
    import fcntl

    with (path.parent / "lock").open("w") as lock, socket.socket(socket.AF_UNIX) as listener:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with suppress(OSError), _connect(path):
            return False
        path.unlink(missing_ok=True)
        listener.bind(str(path))
        listener.listen()
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, (listener.fileno(), path.stat().st_ino, idle))],
            env=_inherited() | {name: os.environ[name] for name in ("HOME", "LANG", "LC_ALL") if name in os.environ},
            cwd="/",
            pass_fds=[listener.fileno()],
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    return True


def _serve(listener: socket.socket, inode: int, idle: float) -> None:
    path, pid = Path(listener.getsockname()), os.getpid()
    gc.disable()
    preload.basics()
    os.utime(path, (0, 0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    news, tell = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
    last_used = time.monotonic()
    while path.stat().st_ino == inode:  # else another worker has taken its place
        ready, _, _ = select.select([listener, news], [], [], min(idle, 5))
        if listener in ready:
            with listener.accept()[0] as connection:
                gc.freeze()  # or a fork's collector would copy every page
                if os.fork() == 0:
                    listener.close()
                    news.close()
                    _serve_run(connection, path, pid, tell)
        elif news in ready:
            message = json.loads(news.recv(1 << 16))
            last_used, idle = time.monotonic(), message.get("idle", idle)
            preload.load(message.get("needed", []))
        elif time.monotonic() - last_used >= idle or _installation() != path.name:
            path.unlink()


def _serve_run(connection: socket.socket, path: Path, worker: int, tell: socket.socket) -> NoReturn:
    loaded, sending = set(sys.modules), threading.Lock()

    def answer(number: int, request: dict[str, Any]) -> None:
        try:
            outcome: dict[str, Any] = {"reply": vars(Api().complete(Request(**request)))}
        except Fault as fault:
            outcome = {"fault": vars(fault)}
        with sending, suppress(OSError):
            _send(connection, outcome | {"number": number})

    try:
        gc.enable()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        threading.excepthook = lambda _: os._exit(1)  # the run sees the connection close and goes on in process
        messages = map(json.loads, connection.makefile("rb"))
        hello = next(messages)
        if hello.get("stop"):
            path.unlink()
            os.kill(worker, signal.SIGTERM)
        elif "idle" in hello:
            _send(tell, {"idle": hello["idle"]})
        os.environ.clear()
        os.environ.update(hello.get("environment", {}))
        os.chdir(hello.get("folder", "/"))
        _send(connection, {"pid": worker})
        for message in messages:
            if "rehearse" in message:
                preload.rehearse()
            else:
                threading.Thread(target=answer, kwargs=message, daemon=True).start()
        needed = preload.used_since(loaded)  # the worker loads these too, to spare the next fork
        for start in range(0, len(needed), 15):
            _send(tell, {"needed": needed[start : start + 15]})
    finally:
        os._exit(0)


if __name__ == "__main__":
    try:
        _serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), float(sys.argv[3]))
    finally:
        os._exit(0)  # also when the socket is gone
