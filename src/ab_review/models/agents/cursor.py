"""Cursor's agent."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from ab_review.models.agents.dialect import Dialect, Failed, Folders, Invocation, Output, completion, lacks, last_object
from ab_review.models.backend import Completion, Request
from ab_review.records.base import Record, from_data


class _Usage(Record, frozen=True, rename="camel"):
    input_tokens: int = 0
    output_tokens: int = 0


class _Result(Record, frozen=True):
    is_error: bool = False
    result: str | None = None
    usage: _Usage | None = None


class Cursor(Dialect):
    program = "cursor-agent"
    log_in = "cursor-agent login"

    def find(self) -> str | None:
        if path := super().find():
            return path
        path = shutil.which("agent")  # its newer name, which any program might have
        if path and "cursor" in os.path.realpath(path).lower():
            return str(Path(path).absolute())
        return None

    def prepare(self, request: Request, folders: Folders) -> Invocation:
        if request.web:
            lacks("web")
        if request.effort:
            lacks("effort")
        # Without a mode, --print edits files.
        return Invocation(["--print", "--mode", "ask", "--trust", "--output-format", "json"], {"NO_OPEN_BROWSER": "1"})

    def read(self, output: Output) -> Completion:
        result = from_data(last_object(output.stdout), _Result)
        if result.is_error:
            raise Failed(result.result or "")
        usage = result.usage or _Usage()
        return completion(result.result, usage.input_tokens, usage.output_tokens)

    def logged_in(self, run: Callable[..., Output]) -> bool:
        return last_object(run("status", "--format", "json").stdout).get("isAuthenticated") is True
