"""Compiling a project's dependencies once for all of a sandbox's runs. The project itself is compiled by each run.

Cargo trusts modification times, so a build of one side that reached the other would answer for the wrong code.
"""

import os
import re
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from ab_review.sandbox.job import Job
from ab_review.sandbox.tree import Tree

BUILD_SECONDS = 600
_LARGEST_COPY = 100_000

# Builds the tests, then removes every package whose source is a path.
_CARGO = r"""
grep -q '^source = ' Cargo.lock || exit
cargo test --no-run
own=$(cargo tree --prefix none | sed -n 's|^\([^ ]*\) .*(/.*|-p \1|p' | sort -u)
[ -n "$own" ] && cargo clean $own
"""
# Builds and vets, but does not run, a test that imports all that the module imports from outside itself.
_GO = r"""
imports=$(go list -e -f '{{range .Imports}}{{.}} {{end}}{{range .TestImports}}{{.}} {{end}}' ./...)
outside=$(go list -e -f '{{if not (or .Error (and .Module .Module.Main))}}{{.ImportPath}}{{end}}' testing $imports)
mkdir _imports && { echo 'package imports'; printf 'import _ "%s"\n' $outside; } > _imports/imports_test.go
go test -exec true ./_imports; true
"""


@dataclass(frozen=True)
class Builder:
    program: str
    manifest: str
    command: str  # exits 0 only if `folder` is fit to keep
    folder: str  # in the job's area

    def keep(self, job: Job, kept: Path) -> None:
        built = job.area / self.folder
        if built.is_dir() and not built.is_symlink():
            shutil.move(built, kept)

    def lay(self, kept: Path, job: Job) -> None:
        """The run gets a folder of its own. Its large files are links into `kept`, which the run can only read."""

        def copy_or_link(source: str, target: str) -> None:
            facts = os.lstat(source)
            if facts.st_size > _LARGEST_COPY:
                Path(target).symlink_to(source)
            elif stat.S_ISREG(facts.st_mode):
                shutil.copy2(source, target)

        if not os.path.lexists(job.area / self.folder):
            shutil.copytree(kept, job.area / self.folder, symlinks=True, copy_function=copy_or_link)


_BUILDERS = (
    Builder("cargo", "Cargo.lock", _CARGO, "project/target"),
    Builder("go", "go.mod", _GO, "tmp/go-build"),
)


def builder_for(command: str, tree: Tree) -> Builder | None:
    for builder in _BUILDERS:
        builds = re.search(rf"\b{builder.program} +(?:\+\S+ +)?(?:test|run|build|vet|nextest)\b", command)
        if builds and tree.holds(builder.manifest):
            return builder
    return None
