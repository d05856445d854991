"""Files that say how a change is reviewed, read from the side that the change does not control."""

from collections.abc import Sequence
from contextlib import suppress

from ab_review.git.blobs import Blobs, TooLarge
from ab_review.git.left_out import LARGEST_FILE
from ab_review.git.repo import Repo
from ab_review.git.snapshot import read_plain


def read_policy_side(
    repo: Repo, policy: str | None, paths: Sequence[str], blobs: Blobs | None = None
) -> dict[str, bytes]:
    """Those of `paths` that exist in the commit or tree `policy`, or with None in the working tree."""
    found: dict[str, bytes | None] = {}
    if policy is None:
        found = {path: read_plain(repo.root, path) for path in paths}
    elif policy != repo.empty_tree:
        blobs = blobs or Blobs(repo)
        for path in paths:
            with suppress(TooLarge):
                found[path] = blobs.read(f"{policy}:{path}", LARGEST_FILE)
    return {path: data for path, data in found.items() if data is not None}
