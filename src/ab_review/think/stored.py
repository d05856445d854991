"""A debate on disk: its record under the git directory, and a folder of documents for people."""

import json
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from ab_review import schema
from ab_review.errors import Incomplete, ReviewError
from ab_review.files import user_path, write_atomically
from ab_review.git.repo import Repo
from ab_review.store import Cache
from ab_review.think.report import Report, State, build_report

VERSION = 1
DEFAULT_ROUNDS = 5
Documents = Callable[[Report], Mapping[str, str]]  # the text of each file in the folder, by name


class StoredDebate:
    """Holds the debate's lock until it is closed. Every change is on disk before `changing` returns."""

    def __init__(self, path: Path, documents: Documents, state: State | None = None) -> None:
        self._path, self._documents, self.lock = path, documents, threading.RLock()
        self._written: dict[str, str] = {}
        self._cache_folder = path.with_suffix(".calls")
        # Its own cache, since a new debate on the same question must be held afresh.
        self.cache = Cache(self._cache_folder)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file_lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        try:
            self._file_lock.acquire(blocking=False)
        except Timeout:
            raise ReviewError(f"Debate {path.stem} is running elsewhere.", "Stop it there first.") from None
        try:
            self.state = state or _read(path)
        except ReviewError:
            self.close()
            raise

    @classmethod
    def create(cls, repo: Repo, documents: Documents, output_dir: str | None, **fields: Any) -> Self:
        name = os.urandom(4).hex()
        folder = (user_path(output_dir).absolute() if output_dir else _home(repo)) / name
        state = {"format_version": VERSION, "id": name, "created": _now(), "root": str(repo.root)}
        state |= {"folder": str(folder), "framing": None, "effort": None, "api_base": None, "rounds": DEFAULT_ROUNDS}
        state |= {"web": False, "tree": None, "stopped": False, "decision": None, "usage": {}}
        try:
            # Ignored, or a side could read the other's analysis as one of the project's files.
            write_atomically(folder / ".gitignore", "*\n")
        except OSError as error:
            raise ReviewError(f"{folder.parent} cannot be written: {error.strerror}.", "Change --output-dir.") from None
        record = cls(_home(repo) / f"{name}.json", documents, state | {"turns": [], "runs": [], "notes": []} | fields)
        record.update()
        return record

    @classmethod
    def open(cls, repo: Repo, documents: Documents, wanted: str) -> Self:
        """By id, a unique start of one, or its folder."""
        matches = cls.matching(repo, wanted)
        if len(matches) != 1:
            paths = sorted(_home(repo).glob("*.json"), key=lambda path: -path.stat().st_mtime)
            latest = f"The latest are: {', '.join(path.stem for path in paths[:5])}."
            cause = f"{'More than one' if matches else 'No'} debate in this repository has the id '{wanted}'."
            raise ReviewError(cause, latest if paths else "Start one: git ab-review think QUESTION")
        return cls(matches[0], documents)

    @staticmethod
    def matching(repo: Repo, wanted: str) -> list[Path]:
        name = Path(wanted.strip()).name.lower()
        return [path for path in _home(repo).glob("*.json") if name and path.stem.startswith(name)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.lock:
            self._file_lock.release(force=True)

    @property
    def folder(self) -> Path:
        return Path(self.state["folder"])

    def report(self) -> Report:
        with self.lock:
            return build_report(self.state)

    @contextmanager
    def changing(self) -> Iterator[State]:
        with self.lock:
            if not self._file_lock.is_locked:
                raise Incomplete("The run was cancelled.")  # a thread that outlived Ctrl-C
            yield self.state
            write_atomically(self._path, json.dumps(self.state, indent=1) + "\n")
            for name, text in ({".gitignore": "*\n"} | dict(self._documents(self.report()))).items():
                if self._written.get(name) != text:
                    write_atomically(self.folder / name, text)
                    self._written[name] = text

    def update(self, **fields: Any) -> None:
        with self.changing() as state:
            state |= fields

    def note(self, text: str) -> None:
        """Something that the report must say about how the debate was held."""
        with self.changing() as state:
            state["notes"] = list(dict.fromkeys([*state["notes"], text]))

    def skip(self) -> None:
        report = self.report()
        if report["outcome"] or report["status"] == "accepted":
            raise ReviewError(f"Debate {report['id']} is already over.", "There is nothing left to skip.")
        self.update(decision={"kind": "skipped", "by": "user", "at": _now()})

    def accept(self) -> None:
        report = self.report()
        if not report["recommendation"]:
            remedy = f"Go on with `git ab-review think --resume {report['id']}`."
            raise ReviewError(f"Debate {report['id']} has no recommendation to accept yet.", remedy)
        if report["status"] != "accepted":
            text = report["recommendation"]["text"]
            self.update(decision={"kind": "accepted", "by": "user", "at": _now(), "recommendation": text})

    def clear_cache(self) -> None:
        shutil.rmtree(self._cache_folder, ignore_errors=True)

    def discard(self) -> None:
        """For a request that never became a debate."""
        self.clear_cache()
        own = [self.folder / name for name in self._written]
        for path in (*own, self._path, self._path.with_suffix(".lock")):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()
        self.close()


def _home(repo: Repo) -> Path:
    return repo.common_dir / "ab-review" / "debates"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _read(path: Path) -> State:
    damaged = ReviewError(f"The record {path} is damaged.", "Delete it, and start the debate again.")
    try:
        state: State = json.loads(path.read_bytes())
        version = state["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise damaged from None
    if version != VERSION:
        raise ReviewError(f"{path} has format version {version}.", "Upgrade git-ab-review to read it.")
    if schema.problems(state, schema.load("debate-record")):
        raise damaged
    if Path(state["folder"]).parts[-3:-1] == path.parts[-3:-1]:
        state["folder"] = str(path.with_suffix(""))  # the repository may have been moved
    return state
