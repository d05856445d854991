"""Starting, changing and holding a debate, for the command, the MCP server and Python callers alike."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ab_review.api.setup import Caller, flags_of, load_settings, open_session
from ab_review.config import Settings
from ab_review.errors import Incomplete, ReviewError
from ab_review.git.repo import Repo
from ab_review.models.session import Session
from ab_review.records.base import from_data
from ab_review.records.debate import DebateReport
from ab_review.render.debate.folder import documents
from ab_review.think.debate import Debate
from ab_review.think.framing import Unclear, WrongCommand, refuse_obvious_review
from ab_review.think.report import CALLER
from ab_review.think.stored import DEFAULT_ROUNDS, StoredDebate
from ab_review.think.workspace import Workspace

Flags = Mapping[str, Any]


@dataclass(frozen=True)
class Background:
    """What the user gives beside the question, at the start or on a resume."""

    files: Sequence[str] = ()
    constraints: Sequence[str] = ()
    web: bool = False


def think(
    question: str,
    *,
    repo: str | os.PathLike[str] | None = None,
    files: Sequence[str] = (),
    constraints: Sequence[str] = (),
    web: bool = False,
    insist: bool = False,
    **settings: Any,
) -> DebateReport:
    """Have two models debate a question. After an outage or a limit it is `unfinished`, and `notes` says why."""
    if not insist:
        refuse_obvious_review(question)
    background = Background(_as_list(files), _as_list(constraints), web)
    with OpenDebate.create(Path(repo or "."), question, background, flags_of(settings), Caller()) as opened:
        try:
            with opened.held(Caller()) as debate:
                debate.sharpen(insist)
                debate.run()
        except Incomplete as error:
            opened.stored.note(f"The debate stopped: {error}")
        return opened.report()


class OpenDebate:
    """A stored debate with its repository and settings. It holds the debate's lock until it is closed."""

    def __init__(self, repo: Repo, settings: Settings, stored: StoredDebate, cleanup: ExitStack) -> None:
        self.repo, self.settings, self.stored = repo, settings, stored
        self._cleanup = cleanup

    @classmethod
    def create(
        cls,
        folder: Path | None,
        question: str,
        background: Background,
        flags: Flags,
        caller: Caller,
        caller_debates: bool = False,
    ) -> Self:
        """With `caller_debates`, side A is the caller itself and only side B is a model."""
        if not question.strip():
            raise ReviewError("No question was given.", 'For example: "should we cache the index?"')
        with ExitStack() as cleanup:
            repo = cleanup.enter_context(Repo(folder))
            settings = load_settings(repo, flags, caller)
            workspace = Workspace(repo)
            files = workspace.named(background.files)
            models = [CALLER, _opponent(settings, flags, caller)] if caller_debates else _pair(settings, caller)
            stored = StoredDebate.create(
                repo,
                documents,
                settings.output_dir,
                request=workspace.mask(question.strip()),
                files=files,
                constraints=[workspace.mask(text) for text in background.constraints],
                web=background.web,
                models=models,
                effort=settings.effort,
                api_base=settings.api_base,
                rounds=settings.rounds or DEFAULT_ROUNDS,
            )
            cleanup.enter_context(stored)
            opened = cls(repo, settings, stored, cleanup.pop_all())
            opened.workspace = workspace
            return opened

    @classmethod
    def reopen(cls, folder: Path | None, wanted: str, flags: Flags, caller: Caller) -> Self:
        """By id, a unique start of one, or its folder."""
        with ExitStack() as cleanup:
            repo = cleanup.enter_context(Repo(folder))
            settings = load_settings(repo, flags, caller)
            stored = cleanup.enter_context(StoredDebate.open(repo, documents, wanted))
            return cls(repo, settings, stored, cleanup.pop_all())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.repo)

    @property
    def caller_debates(self) -> bool:
        return CALLER in self.stored.state["models"]

    def report(self) -> DebateReport:
        return from_data(self.stored.report(), DebateReport)

    def move_to_own_checkout(self) -> None:
        """Linked worktrees share their debates, and an agent's debate is about the one where it began."""
        self.repo = self._cleanup.enter_context(Repo(Path(self.stored.state["root"])))

    def changes_for(self, flags: Flags, caller: Caller) -> dict[str, Any]:
        """The debate's own models and settings hold, unless they are given again now."""
        settings, state = load_settings(self.repo, flags, Caller()), self.stored.state
        given = [name for name in ("effort", "api_base", "rounds") if flags.get(name)]
        changes = {name: getattr(settings, name) for name in given}
        settings = replace(settings, api_base=changes.get("api_base", state["api_base"]))
        if not self.caller_debates:
            named = settings.reviewer if flags.get("reviewer") else ()
            others = [settings.model] * 2 if flags.get("model") else state["models"]
            changes["models"] = _pair(replace(settings, reviewer=(*named, *others[len(named) :])), caller)
        elif flags.get("model"):
            changes["models"] = [CALLER, _opponent(settings, flags, caller)]
        return {name: value for name, value in changes.items() if state[name] != value}

    def prepare_resume(self, background: Background, flags: Flags, caller: Caller) -> bool:
        """Take what the user gives now into a debate between two models. False if there is no round left to hold."""
        state = self.stored.state
        if flags.get("rounds") and not state["decision"]:
            self.stored.update(rounds=self.settings.rounds)
        if self.report().status != "unfinished":
            return False
        if self.caller_debates:
            remedy = "Have it call `review_begin` with `resume`, or end the debate with --skip."
            raise ReviewError(f"A coding agent is one side of debate {state['id']}.", remedy)
        self.stored.update(
            files=[*state["files"], *self.workspace.named(background.files)],
            constraints=[*state["constraints"], *map(self.workspace.mask, background.constraints)],
            web=state["web"] or background.web,
            **self.changes_for(flags, caller),
        )
        return True

    def unattended(self) -> Debate:
        """For reading its prompts. It asks no model and changes nothing."""
        return Debate(self.stored, self.workspace, Session(self.settings, None))

    @contextmanager
    def held(self, caller: Caller) -> Iterator[Debate]:
        """A request that turns out to be no question for a debate leaves nothing behind."""
        state = self.stored.state
        settings = replace(self.settings, effort=state["effort"], api_base=state["api_base"])
        try:
            with (
                open_session(settings, self.stored.cache, caller) as (session, _),
                Debate(self.stored, self.workspace, session) as debate,
            ):
                caller.on_cancel(debate.cancel)
                yield debate
        except (WrongCommand, Unclear):
            self.stored.discard()
            raise


def holds_debate(folder: Path, wanted: str) -> Path | None:
    """The top of the repository around `folder`, if that has the debate."""
    try:
        with Repo(folder) as repo:
            return repo.root if StoredDebate.matching(repo, wanted) else None
    except (ReviewError, OSError):
        return None


def _pair(settings: Settings, caller: Caller) -> list[str]:
    with open_session(settings, None, caller) as (_, chooser):
        return [seat.model for seat in chooser.pair()]


def _opponent(settings: Settings, flags: Flags, caller: Caller) -> str:
    """The model that was asked for, else the last `reviewer` setting, else the `model` setting or `auto`."""
    name = settings.model
    if settings.reviewer and not flags.get("model"):
        name = settings.reviewer[-1]
    alone = replace(settings, model=name, pro_model=None, con_model=None, judge_model=None)
    with open_session(alone, None, caller) as (_, chooser):
        return chooser.review_seats()[0].model


def _as_list(texts: Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(map(os.fspath, texts))
