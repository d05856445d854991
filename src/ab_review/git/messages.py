"""What the author wrote in a change's commits."""

from ab_review.git.change import Comparison
from ab_review.git.repo import Repo
from ab_review.git.scopes import commits_of

_MOST_COMMITS = 50


def commit_messages(repo: Repo, comparison: Comparison) -> list[str]:
    """Those of the latest commits, oldest first. They are not masked."""
    commits = commits_of(repo, comparison)[-_MOST_COMMITS:]
    if not commits:
        return []
    options = ("--no-walk=unsorted", "--no-show-signature", "--encoding=UTF-8", "--format=%B%x00")
    messages = repo.run("log", *options, *commits, "--").decode(errors="replace").split("\0")
    return [message.strip() for message in messages if message.strip()]
