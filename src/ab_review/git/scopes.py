"""From what the user asked for to two trees. docs/scopes.md has the table."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ab_review.errors import ReviewError
from ab_review.git.change import UNCOMMITTED_KINDS, Comparison
from ab_review.git.repo import QUIETLY, Repo
from ab_review.records.base import Record

_CI_TARGETS = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME")
_FULL_CLONE = "(in CI: `fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)"
_UNKNOWN_OPTION = 129  # git's exit code
_UNSHALLOW = f"Run `git fetch --unshallow` {_FULL_CLONE}."


class Scope(Record, frozen=True):
    """A scope as typed. `values` has the revision, base, range or URL if one was given, or each `--lines`."""

    kind: str
    values: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()


def compare(repo: Repo, scope: Scope) -> Comparison:
    value = scope.values[0] if scope.values else ""
    if repo.bare and scope.kind in UNCOMMITTED_KINDS:
        raise ReviewError(f"--{scope.kind} needs a working tree, and there is none here.", "Use --commit or --range.")
    match scope.kind:
        case "staged":
            comparison = _staged(repo)
        case "unstaged":
            comparison = _unstaged(repo)
        case "uncommitted" if scope.values:
            comparison = _uncommitted_branch(repo, value)
        case "uncommitted":
            comparison = _uncommitted(repo)
        case "commit":
            comparison = _commit(repo, value or "HEAD")
        case "branch":
            comparison = _branch(repo, value)
        case "range":
            comparison = _range(repo, value)
        case "lines":
            comparison = _lines(repo, scope.values)
        case _:
            remedy = "Use staged, unstaged, uncommitted, commit, branch, range or lines."
            raise ReviewError(f"Unknown scope '{scope.kind}'.", remedy)
    return limit(repo, comparison, scope.paths)


def limit(repo: Repo, comparison: Comparison, typed: Sequence[str]) -> Comparison:
    """Narrow to some paths. One that exists nowhere is a typing mistake, which must not pass as nothing to review."""
    if not typed:
        return comparison
    paths = tuple(repo.relative(path) for path in typed)
    trees = [tree for tree in (comparison.new_tree, comparison.old_tree) if tree]
    for path in paths:
        if not os.path.lexists(repo.root / path) and not any(repo.run("ls-tree", tree, "--", path) for tree in trees):
            raise ReviewError(f"There is no path '{path}' on either side.", "Name files or folders, not patterns.")
    return replace(comparison, paths=paths, description=f"{comparison.description}, only {', '.join(paths)}")


def between(repo: Repo, kind: str, description: str, base: str | None, tip: str, policy: str | None) -> Comparison:
    """Two commits. With no commit to take the policy from there is none, never the change's own."""
    return Comparison(kind, description, repo.tree(base), repo.tree(tip), base, policy or repo.empty_tree, tip=tip)


def commits_of(repo: Repo, comparison: Comparison) -> tuple[str, ...]:
    """The commits that the change consists of, oldest first."""
    if comparison.pushed:
        return comparison.pushed
    if comparison.kind == "commit" and comparison.tip:
        return (comparison.tip,)
    tip = comparison.tip
    if comparison.kind == "uncommitted":
        tip = repo.find("HEAD")
    if tip is None:
        return ()
    known = [f"^{comparison.base}"] if comparison.base else []
    return tuple(repo.text("rev-list", "--reverse", "--topo-order", tip, *known, "--").split())


def commit_messages(repo: Repo, commits: Sequence[str]) -> list[str]:
    """In the order given. They are the author's words, and are not masked."""
    if not commits:
        return []
    options = ("--no-walk=unsorted", "--stdin", "--no-show-signature", "--encoding=UTF-8", "-z", "--format=%B")
    listing = repo.run("log", *options, stdin="\n".join([*commits, ""]).encode())
    return [message.strip() for message in listing.decode(errors="replace").split("\0")[: len(commits)]]


def merge_base(repo: Repo, target: str, tip: str, name: str) -> str:
    if base := repo.maybe("merge-base", target, tip):
        return base
    if repo.shallow:
        raise ReviewError(f"This shallow clone has no merge base with {name}.", _UNSHALLOW)
    raise ReviewError(f"There is no merge base with {name}.", "Name another base, or use --range A..B.")


def automatic_merge(repo: Repo, parents: Sequence[str]) -> str:
    """The tree that git makes of these commits unaided, conflict markers and all."""
    ours, tree = parents[0], ""
    for theirs in parents[1:]:
        if tree:
            nobody = {f"GIT_{role}_{field}": "none" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}
            merged = [option for parent in parents[: parents.index(theirs)] for option in ("-p", parent)]
            ours = repo.text("commit-tree", "--no-gpg-sign", "-m", "merge", *merged, tree, stdin=b"", **nobody)
        if repo.shallow:
            merge_base(repo, ours, theirs, "the other side of the merge")
        done = repo.call("merge-tree", "--write-tree", "--allow-unrelated-histories", ours, theirs)
        tree = done.stdout.decode(errors="replace").partition("\n")[0]
        if done.returncode not in (0, 1) or not tree:
            raise ReviewError("git cannot work out the automatic merge.", "That needs git 2.38; or use --range A..B.")
    return tree


def ci_target() -> str | None:
    return next(filter(None, map(os.environ.get, _CI_TARGETS)), None)


def _ci_default() -> str | None:
    """CI's checkouts have no origin/HEAD. GitLab names the default branch in a variable, GitHub in the event."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["repository"]["default_branch"])
    return os.environ.get("CI_DEFAULT_BRANCH")


def default_branch(repo: Repo, remote: str | None = None) -> str | None:
    """The remote's default branch, else its main or master. With no remote given, a local one will do too."""
    remotes = [remote] if remote else sorted(repo.text("remote").split(), key=lambda name: name != "origin")
    for name in remotes:
        if (head := repo.maybe("symbolic-ref", "--quiet", "--short", f"refs/remotes/{name}/HEAD")) and repo.find(head):
            return head
    usual = [*filter(None, [_ci_default()]), "main", "master"]
    candidates = [f"{name}/{branch}" for name in remotes for branch in usual] + ([] if remote else usual)
    return next((name for name in candidates if repo.find(name)), None)


def index_tree(repo: Repo) -> str:
    """What `git commit` would record. In a hook the index may be a temporary one, which git names for us."""
    return _write_tree(repo, _copy_index(repo))


def working_tree(repo: Repo) -> str:
    repo.keep_objects_out()
    index = _copy_index(repo)
    cheaply = ("-c", "core.compression=0", "-c", "core.bigFileThreshold=8m", "-c", "core.safecrlf=false")
    options = (*QUIETLY, *cheaply, "-c", f"lfs.storage={repo.scratch()}")
    add = (*options, "add", "--all", "--ignore-errors")
    done = repo.call(*add, "--sparse", GIT_INDEX_FILE=index, LC_ALL="C")
    if done.returncode == _UNKNOWN_OPTION:  # git before 2.34
        done = repo.call(*add, GIT_INDEX_FILE=index, LC_ALL="C")
    # A nested repository with no commit has nothing to record. Any other failure would drop a file silently.
    expected = re.compile(r"does not have a commit checked out|unable to index file '.*/'|^(?:warning|hint):")
    complaints = [line for line in done.stderr.decode(errors="replace").splitlines() if not expected.search(line)]
    if done.returncode and complaints:
        raise ReviewError(f"git cannot read the working tree: {complaints[0]}", "Mend that file, or ignore it.")
    return _write_tree(repo, index)


def _copy_index(repo: Repo) -> str:
    # write-tree locks and may rewrite the index. The copy keeps its time, by which git tells which files are stale.
    copy = repo.scratch() / "index"
    if repo.index.exists():
        shutil.copy2(repo.index, copy)
    return str(copy)


def _write_tree(repo: Repo, index: str) -> str:
    try:
        return repo.text(*QUIETLY, "write-tree", GIT_INDEX_FILE=index)
    except ReviewError:
        if conflicts := repo.text("ls-files", "--unmerged", GIT_INDEX_FILE=index):
            first = conflicts.partition("\n")[0].partition("\t")[2]
            raise ReviewError(
                f"{first} has unresolved conflicts.", "Resolve them, `git add` it, and run again."
            ) from None
        raise


def _before_commit(repo: Repo, head: str | None) -> tuple[str, bool]:
    """The tree that the next commit is compared with, and whether that commit is a merge."""
    merging = repo.git_dir / "MERGE_HEAD"
    if head and merging.exists():
        return automatic_merge(repo, [head, *merging.read_text().split()]), True
    return repo.tree(head), False


def _staged(repo: Repo) -> Comparison:
    new, head = index_tree(repo), repo.find("HEAD")
    old, merging = _before_commit(repo, head)
    if merging:
        description = "the staged merge against git's automatic merge"
    elif head:
        description = f"staged changes against HEAD ({head[:7]})"
    else:
        description = "staged files, before the first commit"
    return Comparison("staged", description, old, new, head, branch=repo.branch())


def _uncommitted(repo: Repo) -> Comparison:
    new, head = working_tree(repo), repo.find("HEAD")
    old, merging = _before_commit(repo, head)
    if merging:
        description = "the working tree against git's automatic merge"
    elif head:
        description = f"the working tree against HEAD ({head[:7]})"
    else:
        description = "the working tree, before the first commit"
    return Comparison("uncommitted", description, old, new, head, branch=repo.branch())


def _uncommitted_branch(repo: Repo, named: str) -> Comparison:
    committed = _branch(repo, named)
    description = f"the working tree of {committed.description}"
    return replace(committed, kind="uncommitted", description=description, new_tree=working_tree(repo), tip=None)


def _unstaged(repo: Repo) -> Comparison:
    repo.keep_objects_out()
    old, new = index_tree(repo), working_tree(repo)
    description = "the working tree against the index"
    return Comparison("unstaged", description, old, new, repo.find("HEAD"), branch=repo.branch())


def _commit(repo: Repo, revision: str) -> Comparison:
    tip = repo.commit(revision)
    # The commit's own text, because a shallow clone shows its last commit as having no parents.
    header = repo.run("cat-file", "commit", tip).partition(b"\n\n")[0].decode(errors="replace")
    parents = re.findall(r"^parent (\w+)$", header, re.MULTILINE)
    if repo.shallow and not all(map(repo.find, parents)):
        raise ReviewError(f"This shallow clone lacks the parent of {revision}.", _UNSHALLOW)
    base = parents[0] if parents else None
    description = f"commit {tip[:7]}"
    if base:
        description += " against its parent"
    comparison = between(repo, "commit", description, base, tip, base)
    if len(parents) > 1:
        description = f"merge {tip[:7]} against git's automatic merge"
        comparison = replace(comparison, old_tree=automatic_merge(repo, parents), description=description)
    return replace(comparison, branch=repo.branch() if tip == repo.find("HEAD") else None)


def _branch(repo: Repo, named: str) -> Comparison:
    tip = repo.commit("HEAD")
    if named:
        name = _named_base(repo, named, tip)
    elif wanted := ci_target():
        name = _ci_base(repo, wanted)
    elif not (name := default_branch(repo) or ""):
        remedy = f"Fetch it {_FULL_CLONE}, or name a base: --branch BASE."
        raise ReviewError("There is no default branch, main or master to compare with.", remedy)
    target, branch = repo.commit(name), repo.branch()
    base = merge_base(repo, target, tip, name)
    description = f"{branch or 'HEAD'} against its merge base with {name} ({base[:7]})"
    return replace(between(repo, "branch", description, base, tip, target), branch=branch)


def _named_base(repo: Repo, named: str, tip: str) -> str:
    """A local branch that is behind its remote would make colleagues' work look like this branch's."""
    on_origin = f"origin/{named}"
    if not repo.find(named):
        return on_origin if repo.find(on_origin) else named
    if not repo.find(f"refs/heads/{named}"):
        return named
    upstream = repo.maybe("rev-parse", "--abbrev-ref", f"{named}@{{upstream}}") or ""
    remote = upstream if upstream.endswith(f"/{named}") else on_origin
    shared = repo.maybe("merge-base", remote, tip)
    if shared and repo.maybe("merge-base", "--is-ancestor", shared, named) is None:
        return remote
    return named


def _ci_base(repo: Repo, wanted: str) -> str:
    # GitLab fetches no branches for a merge request, so origin's may be missing or left over from an older job.
    named = (os.environ.get(f"CI_MERGE_REQUEST_{name}_SHA") for name in ("TARGET_BRANCH", "DIFF_BASE"))
    commit = next((each for each in named if each and repo.find(each)), None)
    for name in (f"origin/{wanted}", wanted):
        if repo.find(name) and (not commit or repo.maybe("merge-base", "--is-ancestor", commit, name) is not None):
            return name
    if commit:
        return commit
    unshallow = " --unshallow" if repo.shallow else ""
    remedy = f"Run `git fetch{unshallow} origin {wanted}:refs/remotes/origin/{wanted}` {_FULL_CLONE}."
    raise ReviewError(f"The target branch '{wanted}' is not in this clone.", remedy)


def _range(repo: Repo, text: str) -> Comparison:
    match = re.fullmatch(r"(.*?)(\.{2,3})(.*)", text)
    if not match:
        raise ReviewError(f"'{text}' is not a range.", "Write A..B or A...B; for one commit use --commit.")
    tip = repo.commit(match[3] or "HEAD")
    if match[2] == ".." and match[1] == repo.empty_tree:  # git's way to ask for everything
        return between(repo, "range", f"every file of {tip[:7]}", None, tip, None)
    target = repo.commit(match[1] or "HEAD")
    base = merge_base(repo, target, tip, match[1] or "HEAD") if match[2] == "..." else target
    return between(repo, "range", f"{text} ({base[:7]} to {tip[:7]})", base, tip, target)


def _lines(repo: Repo, specs: Sequence[str]) -> Comparison:
    selections = []
    for spec in specs:
        match = re.fullmatch(r"(.+):(\d+)(?:-(\d+))?", spec, re.DOTALL)
        if not match or not 1 <= int(match[2]) <= int(match[3] or match[2]):
            raise ReviewError(f"'{spec}' is not a line range.", "Write FILE:10-40, counting from 1.")
        selections.append((repo.relative(match[1]), int(match[2]), int(match[3] or match[2])))
    description = "lines " + ", ".join(f"{path}:{first}-{last}" for path, first, last in selections)
    return Comparison("lines", description, None, working_tree(repo), repo.find("HEAD"), selections=tuple(selections))
