"""GitLab's replies, as far as we read them."""

from urllib.parse import quote

from ab_review.forge.address import Address
from ab_review.forge.interface import DELETED_USER, Account, PostedComment
from ab_review.records.base import Record


class GitLabUser(Record, frozen=True):
    username: str = DELETED_USER
    id: int = 0


class Member(Record, frozen=True):
    access_level: int


class DiffRefs(Record, frozen=True):
    base_sha: str | None = None
    start_sha: str | None = None
    head_sha: str | None = None


class References(Record, frozen=True):
    full: str = ""


class MergeRequest(Record, frozen=True):
    title: str
    source_branch: str
    target_branch: str
    description: str | None = None
    author: GitLabUser | None = None
    state: str = "opened"
    sha: str | None = None
    diff_refs: DiffRefs | None = None  # empty until GitLab has worked out the diff
    references: References | None = None


class NotePosition(Record, frozen=True):
    new_path: str | None = None
    old_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class Note(Record, frozen=True):
    id: int = 0
    author: GitLabUser | None = None
    body: str | None = None
    created_at: str | None = None
    system: bool = False
    resolved: bool | None = None
    position: NotePosition | None = None

    def to_posted(self, thread: str) -> PostedComment:
        author = self.author or GitLabUser()
        return PostedComment(self.id, Account(author.username, author.id), self.body or "", thread)


class NoteThread(Record, frozen=True):
    notes: list[Note]
    id: str = ""


def project_path(address: Address) -> str:
    return f"/projects/{quote(address.project, safe='')}"


def request_path(address: Address) -> str:
    return f"{project_path(address)}/merge_requests/{address.number}"
