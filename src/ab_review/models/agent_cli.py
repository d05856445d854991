"""An agent CLI as a model: one process for each turn, in a throw-away folder of masked copies."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from ab_review.models.backend import Completion, Fault, Request
from ab_review.models.dialects import Failed, locate, parse
from ab_review.models.faults import classify
from ab_review.models.prompt import fence, prompt_file

_GRACE_SECONDS = 0.2


class AgentCli:
    def __init__(self, model: str) -> None:
        self._dialect, self._program = locate(model)
        self._own_model = parse(model)[1]
        self._lock, self._closed = threading.Lock(), False
        self._children: set[subprocess.Popen[bytes]] = set()
        self._folders: set[Path] = set()

    def complete(self, request: Request) -> Completion:
        if request.web and not self._dialect.has_web and "web" not in request.without:
            raise Fault("rejected", "it cannot search the web when headless", feature="web")
        try:
            with self._folder(request.files) as folder:
                arguments = self._dialect.arguments(request, folder)
                arguments += ["--model", self._own_model] if self._own_model else []
                code, output, complaint = self._run(arguments, folder, _prompt(request), request.timeout)
        except subprocess.TimeoutExpired:
            raise Fault("timeout", "") from None
        except OSError as error:
            raise Fault("failed", f"it could not be run: {error}") from None
        try:
            reply = self._dialect.read(output)
        except Failed as failure:
            said = str(failure).strip() or complaint or output or f"it exited with {code} and said nothing"
            raise _fault(said, failure.status) from None
        except (AttributeError, TypeError):  # JSON, but not as this CLI is known to write it
            raise _fault(complaint or f"its output was not understood: {output}") from None
        if code and reply.message["content"]:
            raise _fault(complaint or f"it exited with {code}")
        return reply

    def logged_in(self, seconds: float) -> bool:
        def run(*arguments: str) -> tuple[int, str]:
            with self._folder({}) as folder:
                return self._run(arguments, folder, "", seconds)[:2]

        with suppress(OSError, subprocess.TimeoutExpired):
            return self._dialect.logged_in(run)
        return False

    def close(self) -> None:
        """Folders too are cleared here, since the process may exit before the calling threads wake."""
        with self._lock:
            self._closed = True
            _end(list(self._children))
            for folder in self._folders:
                shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _folder(self, files: Mapping[str, str]) -> Iterator[Path]:
        """The CLI runs in its `workspace`. Beside that are the files that only we and the CLI itself read."""
        with self._while_open():
            self._folders.add(folder := Path(tempfile.mkdtemp(prefix="ab-review-")))
        try:
            with self._while_open():
                _lay_out(folder / "workspace", files)
            yield folder
        finally:
            with self._lock:
                shutil.rmtree(folder, ignore_errors=True)
                self._folders.discard(folder)

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise Fault("failed", "the run has ended")
            yield

    def _run(self, arguments: Sequence[str], folder: Path, prompt: str, timeout: float | None) -> tuple[int, str, str]:
        workspace, outputs = folder / "workspace", (folder / "stdout", folder / "stderr")
        # Output goes to files: a pipe would stay open for as long as any helper that the CLI left running.
        with self._while_open(), outputs[0].open("wb") as stdout, outputs[1].open("wb") as stderr:
            child = subprocess.Popen(
                [self._program, *arguments],
                cwd=workspace,
                env=_environment(workspace) | dict(self._dialect.environment),
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            self._children.add(child)
        try:
            child.communicate(prompt.encode("utf-8", "replace"), timeout)
        finally:
            with self._lock:
                _end([child])
                self._children.discard(child)
        output, complaint = (path.read_text("utf-8", "replace").strip() for path in outputs)
        return child.returncode, output, complaint


def _end(children: Sequence[subprocess.Popen[bytes]]) -> None:
    """Each with its whole process group. Asked first, so that it can end helpers in groups of their own."""
    if not hasattr(os, "killpg"):
        for child in children:
            child.kill()
        return
    for how in (signal.SIGTERM, signal.SIGKILL):
        for child in children:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, how)
        with suppress(subprocess.TimeoutExpired):
            for child in children:
                child.wait(_GRACE_SECONDS)


def _environment(workspace: Path) -> dict[str, str]:
    """Nothing that leads back to the repository."""
    dropped = r"GIT_.*|PRE_COMMIT.*|OLDPWD|INIT_CWD|GITHUB_WORKSPACE|(?:CI|CLAUDE)_PROJECT_DIR"
    kept = {name: value for name, value in os.environ.items() if not re.fullmatch(dropped, name)}
    return kept | {"PWD": str(workspace), "NO_COLOR": "1"}


def _harmless_name(path: str) -> PurePosixPath:
    """Agents load settings from hidden files and instructions from Markdown, so no copy is either."""
    parts = [f"dot{part}" if part.startswith(".") else part for part in re.split(r"[/\\]", path) if part]
    return PurePosixPath(*parts[:-1], parts[-1] + ".txt" * parts[-1].lower().endswith((".md", ".mdc")))


def _lay_out(workspace: Path, files: Mapping[str, str]) -> None:
    workspace.mkdir()
    for path, text in files.items():
        copy = workspace / _harmless_name(path)
        with suppress(OSError):  # a copy is only extra context: the change itself is in the prompt
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text.encode("utf-8", "replace"))


def _prompt(request: Request) -> str:
    """The whole conversation as one text, since a CLI keeps nothing between turns."""
    system, first, *rest = request.messages
    form = prompt_file(__file__, "agent_cli").replace("{schema}", json.dumps(request.schema))
    later = [
        f"You replied:\n{fence('reply', each['content'])}" if each["role"] == "assistant" else each["content"]
        for each in rest
    ]
    return "\n\n".join([system["content"], first["content"], form, *later]) + "\n"


def _fault(said: str, status: int = 0) -> Fault:
    detail = " ".join(said.split())[-1000:]
    named = re.search(r'(?:status:? |error:? |"code": ?)([45]\d\d)\b', detail, re.IGNORECASE)
    fault = classify(status or (int(named[1]) if named else 0), detail)
    # The CLI has made its own attempts by now.
    return Fault("failed", detail) if fault.kind == "busy" else fault
