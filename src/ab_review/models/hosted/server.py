"""The process that holds litellm. It reads one `Call` to a line, and writes one `CallOutcome` to a line."""

import json
import os
import sys
import threading
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, NoReturn

from ab_review.models.backend import Fault
from ab_review.models.hosted.protocol import Call, CallOutcome, encode
from ab_review.records.base import from_data

# Without these, importing litellm loads the repository's .env and fetches files from GitHub.
OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOG": "CRITICAL",
    "LITELLM_RUST": "false",  # its native client would go around our transport
}


def serve(lines: Iterable[bytes], output: IO[bytes]) -> None:
    """Until the lines end. Calls are answered side by side, each in its caller's environment and folder."""
    writing = threading.Lock()

    def answer(call: Call) -> None:
        outcome = _outcome(call)
        with writing, suppress(OSError):
            output.write(encode(outcome))
            output.flush()

    threading.excepthook = lambda _: os._exit(1)  # so that the caller is not left waiting
    adopted = dict(os.environ)
    for line in lines:
        call = from_data(json.loads(line), Call)
        environment = call.environment | OFFLINE
        _change_environment(adopted, environment)
        adopted = environment
        with suppress(OSError):
            os.chdir(call.folder)
        threading.Thread(target=answer, args=(call,), daemon=True).start()


def _change_environment(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    """Only what differs, since earlier calls may be reading it, and litellm keeps variables of its own there."""
    for name in old.keys() - new.keys():
        os.environ.pop(name, None)
    os.environ.update({name: value for name, value in new.items() if old.get(name) != value})


def _outcome(call: Call) -> CallOutcome:
    try:
        from ab_review.models.hosted import completion
    except Exception as error:  # noqa: BLE001 - whatever a broken installation raises
        return CallOutcome(call.number, fault=Fault("failed", f"litellm could not be loaded ({error})", sent=False))
    try:
        return CallOutcome(call.number, reply=completion.complete(call.request, call.headers, call.extra))
    except Fault as fault:
        return CallOutcome(call.number, fault=fault)


def main() -> NoReturn:
    """As the child of one program, on its pipes."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # litellm prints
    warnings.simplefilter("ignore")
    try:
        serve(sys.stdin.buffer, output)
    finally:
        os._exit(0)
