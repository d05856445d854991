"""Starting a job's program, and ending it at a limit."""

import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ab_review.errors import Incomplete
from ab_review.records.base import Record
from ab_review.sandbox import usage
from ab_review.sandbox.job import STARTED, SandboxJob

_LOOK_EVERY = 0.1


class NotStarted(Incomplete):
    """The sandbox itself failed, which must never pass for a failure of the command."""

    def __init__(self, complaint: str) -> None:
        super().__init__(f"The sandbox did not start ({complaint}).", "Run `git ab-review doctor`.")
        self.complaint = complaint


class Cancelled(Incomplete):
    def __init__(self) -> None:
        super().__init__("The run was cancelled.")


class Ended(Record, frozen=True):
    exit_code: int
    limit_hit: str | None
    output: bytes


class Watch(Record, frozen=True):
    job: SandboxJob
    stopped: Callable[[], bool] = lambda: False
    size_before: int = 0  # of the job's area

    def run(self, arguments: Sequence[str], variables: Mapping[str, str], keep_open: Sequence[int] = ()) -> Ended:
        try:
            process = subprocess.Popen(
                arguments,
                cwd=self.job.project,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=keep_open,
                start_new_session=True,  # Ctrl-C must not pass for the command's own end
            )
        except OSError as error:
            raise NotStarted(str(error)) from None
        output = bytearray()
        with process:
            try:
                limit_hit = self._follow(process, output)
            finally:
                _kill(process)
        complaint, started, printed = bytes(output).partition(STARTED)
        if not started and not limit_hit:
            raise NotStarted(complaint.decode(errors="replace").strip()[:300] or f"exit {process.returncode}")
        exit_code = process.returncode
        if exit_code < 0:
            exit_code = 128 - exit_code
        if exit_code == 128 + signal.SIGXFSZ:
            limit_hit = "disk"
        return Ended(exit_code, limit_hit, printed)

    def _follow(self, process: "subprocess.Popen[bytes]", output: bytearray) -> str | None:
        """Collects the output until the command ends, or returns the limit that it hit."""
        assert process.stdout
        limits, started = self.job.limits, time.monotonic()
        free_before = shutil.disk_usage(self.job.area).free
        next_look = started + _LOOK_EVERY
        while not self.stopped():
            ended = process.poll() is not None
            chunk = b""
            if select.select([process.stdout], [], [], 0 if ended else _LOOK_EVERY)[0]:
                chunk = os.read(process.stdout.fileno(), 65536)
                if not chunk:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_LOOK_EVERY)
            output += chunk
            if len(output) > limits.output:
                return "output"
            if ended and not chunk:
                return None
            now = time.monotonic()
            if now - started > limits.seconds and not ended:
                return "time"
            if now >= next_look:
                if excess := self._excess(process.pid, free_before):
                    return excess
                took = time.monotonic() - now
                next_look = now + took + min(1, _LOOK_EVERY + 3 * took)
        raise Cancelled

    def _excess(self, leader: int, free_before: int) -> str | None:
        limits, members = self.job.limits, usage.family(leader)
        if len(members) > limits.processes:
            return "process"
        if sum(member.memory for member in members) > limits.memory:
            return "memory"
        # Asking the disk is quick, but others write to it too: it only tells when a count is worth making.
        taken = free_before - shutil.disk_usage(self.job.area).free
        if taken > limits.disk // 4 or self.size_before < limits.disk // 100:
            with suppress(OSError):  # with a folder that cannot be counted, the disk's word stands
                taken = usage.folder_size(self.job.area) - self.size_before + usage.deleted_size(members)
        if taken > limits.disk:
            return "disk"
        return None


def _kill(process: "subprocess.Popen[bytes]") -> None:
    members = []
    if process.poll() is None:
        members = usage.family(process.pid)
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    for member in members:
        with suppress(OSError):
            os.kill(member.pid, signal.SIGKILL)
