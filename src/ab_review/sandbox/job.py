"""One command with all that it may see and use: what each kind of sandbox is given."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ab_review.records.base import Record

MB = 1024 * 1024
STARTED = b"started\n"
# bash and dash name the limit on processes differently, and count a file's size in different blocks.
_START = """
{ ulimit -c 0; ulimit -d "$1"; ulimit -f "$2"; [ -z "$3" ] || ulimit -u "$3" || ulimit -p "$3"; } 2>/dev/null
echo started && exec "$4" -c "$5"
"""


class Limits(Record, frozen=True):
    seconds: float = 120
    memory: int = 4096 * MB
    disk: int = 2048 * MB
    output: int = 2 * MB
    processes: int = 256
    kept: int = 32_000  # characters of the output, half from each end


class SandboxJob(Record, frozen=True):
    command: str
    area: Path  # the only folder of this machine that the command may change. It holds `project` and `tmp`
    top: Path  # where the command sees `project`
    limits: Limits = Limits()
    variables: Mapping[str, str] = {}
    readable: Mapping[Path, Path] = {}  # from where it is seen to where it is
    links: Mapping[Path, Path] = {}  # other names of readable paths
    concealed: Sequence[Path] = ()  # files and folders to keep from it, should they lie in a readable folder
    shell: str = "/bin/sh"

    @property
    def project(self) -> Path:
        return self.area / "project"

    @property
    def tmp(self) -> Path:
        return self.area / "tmp"

    def start(self, own_user: bool) -> list[str]:
        """The program that prints `STARTED` and becomes the command.

        The kernel's limits are a backstop above ours, which are watched so that a run can say which one it hit.
        The kernel counts processes by user, so that limit is set only where the command has a user of its own.
        """
        memory, blocks = 2 * self.limits.memory // 1024, 2 * self.limits.disk // 512
        threads = ""
        if own_user:
            threads = str(8 * self.limits.processes)
        return ["/bin/sh", "-c", _START, "sh", str(memory), str(blocks), threads, self.shell, self.command]
