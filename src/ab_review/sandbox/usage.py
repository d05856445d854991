"""Measuring what a running command uses."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ab_review.records.base import Record

_BLOCK = 4096


class Process(Record, frozen=True):
    pid: int
    parent: int
    group: int
    memory: int


def family(leader: int) -> list[Process]:
    """The process group of `leader` and every descendant. In bubblewrap, that includes the orphans."""
    children: dict[int, list[Process]] = {}
    members = []
    for process in _processes():
        if process.group == leader:
            members.append(process)
        else:
            children.setdefault(process.parent, []).append(process)
    for member in members:
        members += children.pop(member.pid, [])
    return members


def is_running(pid: int) -> bool:
    try:
        return _facts(pid)[0] not in (b"Z", b"X")
    except (OSError, IndexError):
        return False


def folder_size(folder: Path) -> int:
    """Each entry counts as a block at least, so a flood of empty files is large too."""
    total, waiting = 0, [str(folder)]
    while waiting:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    total += size_on_disk(entry.stat(follow_symlinks=False))
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return total


def size_on_disk(facts: os.stat_result) -> int:
    return max(_BLOCK, facts.st_blocks * 512)


def deleted_size(processes: Sequence[Process]) -> int:
    """Files that have no name but are still open."""
    sizes = {}
    for process in processes:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                facts = descriptor.stat()
                if facts.st_nlink == 0:
                    sizes[facts.st_dev, facts.st_ino] = facts.st_blocks * 512
    return sum(sizes.values())


def _processes() -> Iterator[Process]:
    if not Path("/proc/self/stat").exists():
        listing = subprocess.run(["/bin/ps", "-A", "-o", "pid=,ppid=,pgid=,rss="], capture_output=True)
        for line in listing.stdout.splitlines():
            pid, parent, group, kilobytes = map(int, line.split())
            yield Process(pid, parent, group, kilobytes * 1024)
        return
    page = os.sysconf("SC_PAGE_SIZE")
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            facts = _facts(int(entry.name))
            yield Process(int(entry.name), int(facts[1]), int(facts[2]), int(facts[21]) * page)


def _facts(pid: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
