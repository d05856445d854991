"""Which sandbox this machine has, whether it really holds, and what to do if not."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ab_review.config import Settings
from ab_review.records.base import Record
from ab_review.sandbox import bubblewrap, seatbelt
from ab_review.sandbox.job import Limits, SandboxJob
from ab_review.sandbox.watch import Ended, NotStarted, Watch
from ab_review.scratch import scratch_folder

SandboxKind = Literal["bubblewrap", "sandbox-exec", "none"]

_DISPOSABLE = "If this machine is itself disposable, set AB_REVIEW_SANDBOX=none."
_INSTALLERS = {
    "apt-get": "sudo apt-get install bubblewrap",
    "dnf": "sudo dnf install bubblewrap",
    "pacman": "sudo pacman -S bubblewrap",
    "zypper": "sudo zypper install bubblewrap",
    "apk": "sudo apk add bubblewrap",
}


class Availability(Record, frozen=True):
    kind: SandboxKind | None  # None: there is no sandbox
    problem: str = ""
    remedy: str = ""


def check_sandbox(settings: Settings) -> Availability:
    """The self-test: a command must run, write in its own folder, and neither read nor write beside it."""
    if sys.platform == "win32":
        return Availability(None, "Windows has no sandbox that proofs can use.", "Run the review in WSL 2.")
    kind = chosen_kind(settings)
    if kind == "none":
        return Availability(kind)
    if kind == "bubblewrap" and not shutil.which("bwrap"):
        return Availability(None, "bubblewrap is not installed.", _how_to_install())
    try:
        complaint = _self_test(kind)
    except OSError as error:
        return Availability(None, f"The sandbox could not be tested: {error}.", "Check TMPDIR and the free disk space.")
    if complaint is None:
        return Availability(kind)
    return Availability(None, f"{kind} cannot make a sandbox here ({complaint}).", remedy_for(kind, complaint))


def chosen_kind(settings: Settings) -> SandboxKind:
    if settings.sandbox == "none":
        return "none"
    if sys.platform == "darwin":
        return "sandbox-exec"
    return "bubblewrap"


def run_in(kind: SandboxKind, watch: Watch) -> Ended:
    if kind == "bubblewrap":
        return bubblewrap.run(watch)
    if kind == "sandbox-exec":
        return seatbelt.run(watch)
    return watch.run(watch.job.start(own_user=False), watch.job.variables)


def remedy_for(kind: SandboxKind, complaint: str, root: Path = Path("/")) -> str:
    """`root` is the top of the system that complained."""
    if kind == "sandbox-exec":
        return f"sandbox-exec cannot run inside another sandbox, so try a plain terminal. {_DISPOSABLE}"
    if "Unknown option" in complaint or "setuid" in complaint:
        return "Install bubblewrap 0.8 or later, not setuid. conda-forge has it for older systems."
    if (root / ".dockerenv").exists() or (root / "run/.containerenv").exists():
        options = " ".join(f"--security-opt {each}=unconfined" for each in ("seccomp", "apparmor", "systempaths"))
        return f"Start the container with `{options}`. {_DISPOSABLE}"
    if _kernel_setting(root, "kernel/apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor restricts user namespaces, as on Ubuntu 24.04. Load its bwrap-userns-restrict profile "
            "(package apparmor-profiles), or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
        )
    if _kernel_setting(root, "kernel/unprivileged_userns_clone") == "0":
        return "Allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`."
    if _kernel_setting(root, "user/max_user_namespaces") == "0":
        return "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`."
    return f"It needs unprivileged user namespaces, which another sandbox may forbid. {_DISPOSABLE}"


def _kernel_setting(root: Path, name: str) -> str | None:
    with suppress(OSError):
        return (root / "proc/sys" / name).read_text().strip()
    return None


def _how_to_install() -> str:
    for manager, command in _INSTALLERS.items():
        if shutil.which(manager):
            return f"Run `{command}`."
    return "Install bubblewrap 0.8 or later with your package manager."


def _self_test(kind: SandboxKind) -> str | None:
    """What went wrong, if anything."""
    with scratch_folder() as scratch:
        area = scratch.resolve()
        outside = area / "outside"
        outside.write_text("private")
        quoted = shlex.quote(str(outside))
        command = f"{{ read -r seen < {quoted}; echo changed > {quoted}; }} 2>/dev/null; echo ran$seen > inside"
        job = SandboxJob(command, area, Path("/project"), Limits(seconds=20))
        job.project.mkdir()
        job.tmp.mkdir()
        try:
            ended = run_in(kind, Watch(job))
        except NotStarted as error:
            return error.complaint
        inside = job.project / "inside"
        if not inside.exists():
            return ended.output.decode(errors="replace").strip()[:300] or "its test command did nothing"
        if inside.read_text() != "ran\n" or outside.read_text() != "private":
            return "its test command reached a file outside"
    return None
