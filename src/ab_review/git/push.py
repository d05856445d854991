"""What a push adds to its remote."""

from dataclasses import replace

from ab_review.git.change import Comparison
from ab_review.git.repo import Repo
from ab_review.git.scopes import automatic_merge, between, default_branch


def pushed(repo: Repo, remote: str, ref: str, local: str, was: str) -> Comparison | None:
    """`local` and `was` are the ref's new and old ids. None if the push deletes the ref or brings no new commit."""
    tip = repo.find(local) if local.strip("0") else None
    if tip is None:
        return None
    remotes = repo.text("remote").split()
    # Not `was..local`: after a rebase that would count upstream's work as the author's.
    known = [f"--remotes={remote}" if remote in remotes else "--remotes"]
    known += filter(None, (default_branch(repo, name) for name in remotes if name != remote))
    known += filter(None, [repo.find(was) if was.strip("0") else None])
    if repo.shallow:  # what a shallow clone ends at was fetched, and only looks like a root commit
        known += (repo.common_dir / "shallow").read_text().split()
    commits = repo.text("rev-list", "--boundary", "--reverse", "--topo-order", tip, "--not", *known, "--").split()
    edges = [commit[1:] for commit in commits if commit.startswith("-")]
    count = len(commits) - len(edges)
    if not count:
        return None
    bases = sorted(repo.text("merge-base", "--independent", *edges).split()) if len(edges) > 1 else edges
    base = bases[0] if bases else None
    branch = (
        ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else repo.branch() if ref == "HEAD" else None
    )
    name = branch or ref
    description = f"{count} new commit{'s' * (count > 1)} on {name.removeprefix('refs/')}, up to {tip[:7]}"
    comparison = between(repo, "push", description, base, tip, _target(repo, [remote, *remotes], tip) or base)
    if len(bases) > 1:
        comparison = replace(comparison, old_tree=automatic_merge(repo, bases))
    return replace(comparison, branch=branch, pushed=tuple(each for each in commits if not each.startswith("-")))


def _target(repo: Repo, remotes: list[str], tip: str) -> str | None:
    """The remote's default branch has the policy, so that one push cannot loosen it for the next."""
    name = next(filter(None, (default_branch(repo, remote) for remote in remotes if remote)), None)
    return repo.find(name) if name and repo.maybe("merge-base", name, tip) else None
