"""The macOS sandbox. It cannot mount, so the command works at the snapshot's own path."""

import json
from pathlib import Path

from ab_review.sandbox.job import SandboxJob
from ab_review.sandbox.watch import Ended, Watch

PROGRAM = "/usr/bin/sandbox-exec"
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app"),
    *("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/opt/homebrew/lib", "/opt/homebrew/bin"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select", "/private/etc/ssl"),
)
# There is no loopback either: unlike a network namespace, it would reach the user's own servers.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
"""


def run(watch: Watch) -> Ended:
    job = watch.job
    return watch.run([PROGRAM, "-p", profile(job), *job.start(own_user=False)], job.variables)


def profile(job: SandboxJob) -> str:
    """The last rule that matches wins, so a folder's rule comes before the rules for what lies in it."""
    rules = dict.fromkeys([*map(Path, _SYSTEM), *job.readable.values()], "allow file-read* file-map-executable")
    rules |= dict.fromkeys(job.concealed, "deny file-read-data")
    rules |= dict.fromkeys([job.project, job.tmp], "allow file-read* file-read-data file-map-executable file-write*")
    lines = [f"({rules[path]} (subpath {json.dumps(str(path), ensure_ascii=False)}))" for path in sorted(rules)]
    return _BASE + "\n".join(lines)
