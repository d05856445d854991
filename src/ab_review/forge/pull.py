"""A pull request as plain values, the same from every forge."""

from dataclasses import dataclass

from ab_review.forge.address import Address


@dataclass(frozen=True)
class Comment:
    author: str
    body: str
    created: str
    path: str = ""
    line: int | None = None
    state: str = ""  # such as `approved` or `resolved`


@dataclass(frozen=True)
class Pull:
    address: Address  # under the project's present name, if it was renamed
    title: str
    body: str
    author: str
    head_branch: str
    base_branch: str
    is_open: bool
    head: str  # commit ids, as the forge last recorded them
    base: str
    comments: tuple[Comment, ...] = ()
    comments_unread: str = ""  # why the comments could not be read, if they could not
