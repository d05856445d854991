"""The Linux sandbox. It uses only what bubblewrap 0.8 has, so there are no overlays."""

import json
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ab_review.sandbox import usage
from ab_review.sandbox.job import MB, SandboxJob
from ab_review.sandbox.watch import Ended, Watch

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")))
_FROM_ETC = ("alternatives", "ld.so.cache", "ssl/certs", "mime.types", "protocols", "services", "java*")
_OWN_ETC = {
    "passwd": "sandbox:x:65534:65534::/tmp/home:/bin/sh\n",
    "group": "sandbox:x:65534:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL", "--uid", "65534", "--gid", "65534", "--hostname", "sandbox"),
    *("--proc", "/proc", "--dev", "/dev", "--size", str(256 * MB), "--tmpfs", "/dev/shm"),
)


def run(watch: Watch) -> Ended:
    job = watch.job
    with tempfile.TemporaryFile() as info:
        arguments = [shutil.which("bwrap") or "bwrap", *_ISOLATION, "--info-fd", str(info.fileno()), *_mounts(job)]
        for name, value in job.variables.items():
            arguments += ["--setenv", name, value]
        arguments += ["--chdir", str(job.top), *job.start(own_user=True)]
        try:
            # The environment is empty from the start, since bwrap's own can be read from inside.
            return watch.run(arguments, {}, [info.fileno()])
        finally:
            info.seek(0)
            _await_end(info.read())


def _await_end(info: bytes) -> None:
    """The sandbox's first process ends last. Until then something may still be writing to the snapshot."""
    with suppress(ValueError):
        first, deadline = json.loads(info)["child-pid"], time.monotonic() + 30
        while usage.is_running(first) and time.monotonic() < deadline:
            time.sleep(0.001)


def _mounts(job: SandboxJob) -> list[str]:
    own = job.area / "etc"
    own.mkdir(exist_ok=True)
    for name, text in {**_OWN_ETC, "empty": ""}.items():
        (own / name).write_text(text)
    readable = {path: path for path in SYSTEM if path.is_dir() and not path.is_symlink()}
    readable |= {path: path for pattern in _FROM_ETC for path in Path("/etc").glob(pattern) if path.exists()}
    readable |= {Path("/etc", name): own / name for name in _OWN_ETC}
    readable |= job.readable

    mounts = {path: ["--symlink", str(path.readlink())] for path in SYSTEM if path.is_symlink()}
    mounts |= {seen: ["--symlink", str(real)] for seen, real in job.links.items()}
    mounts |= {seen: ["--ro-bind", str(real)] for seen, real in readable.items()}
    emptied = []
    for secret in job.concealed:
        for seen in _places(secret, readable):
            if not secret.is_dir():
                mounts[seen] = ["--ro-bind", str(own / "empty")]
            elif seen != job.top and seen not in readable:
                mounts[seen] = ["--tmpfs"]
                emptied.append(seen)
    mounts[Path("/tmp")] = ["--bind", str(job.tmp)]
    mounts[job.top] = ["--bind", str(job.project)]

    arguments = []
    for seen in sorted(mounts):  # a folder before what lies in it
        arguments += [*mounts[seen], str(seen)]
    for seen in [*emptied, Path("/dev"), Path("/")]:
        arguments += ["--remount-ro", str(seen)]
    return arguments


def _places(path: Path, readable: dict[Path, Path]) -> list[Path]:
    """Everywhere that the readable folders would show `path`."""
    return [seen / path.relative_to(real) for seen, real in readable.items() if real in path.parents]
