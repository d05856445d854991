"""What passes between a run and the process that holds litellm, and how such a process is started."""

import json
import os
import re
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import ab_review
from ab_review.models import catalog
from ab_review.models.backend import Completion, Fault, Request
from ab_review.records.base import Record, from_data, to_data

# What the interpreter needs, and litellm's switches, which it reads once on import. No key or address.
READ_ON_IMPORT = re.compile(
    r"LD_LIBRARY_PATH|SYSTEMROOT"
    r"|LITELLM_(?:USER_AGENT|SSL_CIPHERS|\w+_PARAMS|\w+_PROMPT_CACHING(?:_TTL)?|ROUTE_ALL_\w+)"
)
_BOOTSTRAP = """\
import importlib, json, sys
ours, libraries = json.loads(sys.argv[2])
sys.path += [folder for folder in libraries if folder not in sys.path]
if ours not in sys.path:
    sys.path.insert(0, ours)
importlib.import_module(sys.argv[1]).main(*sys.argv[3:])
"""


@dataclass(frozen=True)
class Call:
    number: int
    request: Request
    headers: list[tuple[str, str]] = field(repr=False)
    extra: dict[str, Any] = field(repr=False)  # more arguments for litellm
    environment: dict[str, str] = field(repr=False)
    folder: str


class CallOutcome(Record, frozen=True):
    number: int
    reply: Completion | None = None
    fault: Fault | None = None


class Lost(Exception):
    """The other process has gone."""


def encode(message: Call | CallOutcome) -> bytes:
    return json.dumps(to_data(message)).encode() + b"\n"


class Channel:
    """The run's end. Any number of threads may call through it at once."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.lost = False
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._waiting: dict[int, Future[CallOutcome | None]] = {}
        threading.Thread(target=self._receive, args=(incoming,), daemon=True).start()

    def exchange(self, call: Call) -> CallOutcome:
        future = self._waiting[call.number] = Future()
        try:
            with self._writing:
                self._outgoing.write(encode(call))
                self._outgoing.flush()
        except (OSError, ValueError):
            self.lost = True
        if self.lost or (outcome := future.result()) is None:
            raise Lost
        return outcome

    def _receive(self, incoming: IO[bytes]) -> None:
        with suppress(OSError, ValueError), incoming:
            for line in incoming:
                outcome = from_data(json.loads(line), CallOutcome)
                self._waiting.pop(outcome.number).set_result(outcome)
        self.lost = True
        for future in list(self._waiting.values()):
            future.set_result(None)
        with suppress(OSError):
            self._outgoing.close()


def command(module: str, *arguments: object) -> list[str]:
    """Runs a module's `main`. With -I, neither the project's PYTHONPATH nor its folder can shadow what is imported."""
    ours = str(Path(ab_review.__file__).parent.parent)
    from_variable = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    libraries = [folder for folder in sys.path if folder.endswith("site-packages") and folder not in from_variable]
    libraries.append(str(catalog.litellm_folder().parent))
    return [sys.executable, "-I", "-c", _BOOTSTRAP, module, json.dumps([ours, libraries]), *map(str, arguments)]


def starting_environment() -> dict[str, str]:
    kept = ("HOME", "LANG", "LC_ALL")
    return {name: value for name, value in os.environ.items() if name in kept or READ_ON_IMPORT.fullmatch(name)}
