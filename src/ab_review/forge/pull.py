"""A pull request as plain values, the same from every forge."""

from ab_review.forge.address import Address
from ab_review.records.base import Record


class Comment(Record, frozen=True):
    author: str
    body: str
    created: str
    path: str = ""
    line: int | None = None
    state: str = ""  # such as `approved` or `resolved`


class Pull(Record, frozen=True):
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
