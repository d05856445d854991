"""Which paths a model's test or patch may name."""

import re
from pathlib import PurePosixPath

_LONGEST_PATH, _LONGEST_NAME = 1000, 255
# Every spelling that some file system takes for `.git`.
_GIT_FOLDER = re.compile(r"(?i)(?:\.git|git~1)[. ]*(?::.*)?")
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class Unusable(Exception):
    """A test or patch that cannot be used as it is written. The message tells its author why."""


def checked_path(written: str) -> str:
    """The path in git's spelling. Raises `Unusable` unless it names a file inside the repository and outside .git."""
    path = PurePosixPath(written.strip())
    shown = repr(written[:100])
    if re.search(r"[\x00-\x1f\x7f\\\ud800-\udfff]", str(path)):
        raise Unusable(f"The path {shown} holds a backslash or a control character.")
    if len(str(path)) > _LONGEST_PATH or any(len(part.encode()) > _LONGEST_NAME for part in path.parts):
        raise Unusable(f"The path {shown} is too long.")
    if path.is_absolute() or ".." in path.parts:
        raise Unusable(f"The path {shown} leaves the repository: it must start at the top, with no `..`.")
    if not path.parts or written.strip().endswith("/"):
        raise Unusable(f"The path {shown} names no file.")
    if any(_GIT_FOLDER.fullmatch(_IGNORED_BY_MACOS.sub("", part)) for part in path.parts):
        raise Unusable(f"The path {shown} enters .git.")
    return str(path)


def parents(path: str) -> list[str]:
    """The folders on the way to a file, without the top."""
    return [str(folder) for folder in PurePosixPath(path).parents][:-1]
