"""Debates in which the calling agent is side A, and a model, the reviewer, is side B."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ab_review.config import Settings
from ab_review.errors import ReviewError
from ab_review.files import decode
from ab_review.git.repo import Repo
from ab_review.mcp import written
from ab_review.mcp.jobs import Job, Result
from ab_review.mcp.reviews import LoadSettings
from ab_review.models.ask import Data
from ab_review.models.choose import Chooser
from ab_review.models.prompt import prompt_file
from ab_review.render.debate import folder, wording
from ab_review.think.debate import Debate
from ab_review.think.framing import WrongCommand, refuse_obvious_review
from ab_review.think.points import point_id, replay
from ab_review.think.record import DEFAULT_ROUNDS, Record
from ab_review.think.report import CALLER
from ab_review.think.workspace import Workspace

Flags = Mapping[str, Any]


@dataclass
class Table:
    """One debate while the server has it open. The reviewer's turn runs in the background."""

    record: Record
    workspace: Workspace
    settings: Settings
    cleanup: ExitStack
    reviewer: Job | None = None

    def spoken(self, side: int) -> int:
        return sum(turn["side"] == side for turn in self.record.state["turns"])

    @property
    def going_on(self) -> bool:
        return self.record.report()["status"] == "unfinished" and not self.record.state["stopped"]

    @property
    def reviewer_is_due(self) -> bool:
        return self.going_on and self.spoken(1) < max(self.spoken(0), 1)

    @contextmanager
    def sitting(self, job: Job) -> Iterator[Debate]:
        with Debate(self.record, self.workspace, self.settings) as debate, debate.watched_by(job):
            job.on_cancel(debate.cancel)
            yield debate

    def start_reviewer(self) -> None:
        """A failed turn stays until `review_wait` has told of it. A cancelled one is taken up again."""
        if self.reviewer and (self.reviewer.cancelled or self._succeeded(self.reviewer)):
            self.stop_reviewer()
        if self.reviewer is None and self.reviewer_is_due:
            self.reviewer = Job(self._review)

    def stop_reviewer(self) -> None:
        job, self.reviewer = self.reviewer, None
        if job:
            job.end()

    def take_analysis(self, job: Job, analysis: str | Data | None) -> None:
        file = self.record.folder / "analysis.md"
        if analysis is None and file.is_file():
            analysis = decode(file.read_bytes())
        if analysis and not self.spoken(0):
            with self.sitting(job) as debate:
                debate.enter_callers_turn(1, written.read_analysis(analysis, self.workspace.mask))

    def take_reply(self, job: Job, text: str | Data) -> None:
        if self.reviewer_is_due:
            raise ReviewError("It is the reviewer's turn.", "Call `review_wait`.")
        reply, points = written.read_reply(text, self.workspace.mask), replay(self.record.state["turns"]).claims
        if unknown := [each["id"] for each in reply["responses"] if point_id(each["id"]) not in points]:
            raise ReviewError(f"There is no point {unknown[0]}.", f"The points are: {', '.join(points)}.")
        with self.sitting(job) as debate:
            debate.enter_callers_turn(self.spoken(0) + 1, reply)

    def standing(self) -> Result:
        """Where the debate stands, and in `next` what the caller is to do."""
        with self.record.lock:  # or the reviewer's turn could land halfway through
            return self._standing()

    def _standing(self) -> Result:
        report, debate = self.record.report(), Debate(self.record, self.workspace, self.settings)
        facts = {"id": report["id"], "session_dir": report["folder"], "rounds_done": report["rounds"]}
        if not self.going_on:
            over = report["outcome"] or report["status"] == "accepted"
            facts |= {key: report[key] for key in ("status", "outcome", "recommendation", "decision")}
            return facts | {"next": "done" if over else "stopped", "summary": folder.summary(report)}
        if not self.spoken(0):
            task = [prompt_file(__file__, "analysis"), debate.abilities(0)]
            prompt = "\n\n".join([debate.rules(), debate.brief(with_files=False), *task])
            file = str(self.record.folder / "analysis.md")
            return facts | {"next": "analyze", "analysis_prompt": prompt, "analysis_file": file}
        if self.reviewer_is_due:
            return facts | {"next": "running"}
        theirs = {key: value for key, value in report["turns"][-1].items() if key != "model"}
        return facts | {"next": "cross_check", "reviewer": theirs, "reply_prompt": debate.task(0, self.spoken(0) + 1)}

    def _review(self, job: Job) -> Result:
        with self.sitting(job) as debate:
            debate.take_turn(1, self.spoken(1) + 1)
        return {}

    @staticmethod
    def _succeeded(job: Job) -> bool:
        return job.future.done() and not job.future.exception()


class Debates:
    """Each method blocks, and is run as a `Job`."""

    def __init__(self, load: LoadSettings) -> None:
        self._load, self._lock = load, threading.RLock()
        self._tables: dict[str, Table] = {}
        self._roots: dict[str, Path] = {}

    def begin(self, job: Job, place: Path, framing: Data, flags: Flags, web: bool, insist: bool) -> Result:
        question = framing["question"].strip()
        if not question:
            raise ReviewError("No question was given.", "Give `question`; ask the user only if none can be inferred.")
        try:
            if not insist:
                refuse_obvious_review(question)
        except WrongCommand as error:
            raise ReviewError(error.cause, "Use `ab_review` or `cross_review`, or set `insist`.") from None
        with self._lock, ExitStack() as stack:
            repo = stack.enter_context(Repo(place))
            settings, workspace = self._load(repo, flags), Workspace(repo)
            mask = workspace.mask
            asked = {"request": mask(question), "files": workspace.named(framing["relevant_files"]), "web": web}
            asked |= {"constraints": list(map(mask, framing["constraints"])), "effort": settings.effort}
            asked |= {"models": [CALLER, _reviewer(settings, job)], "api_base": settings.api_base}
            asked |= {"rounds": settings.rounds or DEFAULT_ROUNDS}
            record = stack.enter_context(Record.create(repo, folder.documents, settings.output_dir, **asked))
            table = Table(record, workspace, settings, ExitStack())
            with table.sitting(job) as debate:
                debate.frame({"question": mask(question), "context": mask(framing["context"])})
            self._keep(table, stack)
            return (table.standing() if job.cancelled else self._go_on(table)) | {
                "sharpened": wording.sharpened(record.state["request"])
            }

    def resume(self, job: Job, session_dir: str, flags: Flags) -> Result:
        with self._at(session_dir) as table:
            self._remember(job, table, flags)
            table.record.update(stopped=False)
            return self._go_on(table)

    def advance(self, job: Job, session_dir: str, analysis: str | Data | None = None) -> Result:
        """Takes the analysis if it is due, and sees that the reviewer is at work if it is its turn."""
        with self._at(session_dir) as table:
            if table.going_on and not table.spoken(0):
                table.take_analysis(job, analysis)
            return self._go_on(table)

    def reviewer(self, name: str) -> Job | None:
        return table.reviewer if (table := self._tables.get(name)) else None

    def collect(self, session_dir: str) -> Result:
        """After a wait. If the reviewer failed this raises why, and the next wait tries again."""
        with self._at(session_dir) as table:
            if (turn := table.reviewer) and turn.future.done():
                table.reviewer = None
                if not turn.cancelled:
                    turn.future.result()
            return table.standing()

    def reply(self, job: Job, session_dir: str, text: str | Data, flags: Flags) -> Result:
        with self._at(session_dir) as table:
            if not table.going_on:
                raise ReviewError("This debate is over, or was stopped.", "`review_wait` tells how it stands.")
            self._remember(job, table, flags)
            table.take_reply(job, text) if table.spoken(0) else table.take_analysis(job, text)
            return self._go_on(table)

    def end(self, session_dir: str, outcome: str) -> Result:
        with self._at(session_dir) as table:
            record = table.record
            if outcome in ("consensus", "stalemate") and not (report := record.report())["outcome"]:
                left = ", ".join(point["id"] for point in report["disagreements"] if point["significant"])
                cause = f"There is no {outcome} yet: {f'still open are {left}' if left else 'no position is agreed'}."
                raise ReviewError(cause, "Go on as `review_wait` says, or end with `stopped` or `skipped`.")
            if outcome in ("skipped", "accepted"):
                record.skip() if outcome == "skipped" else record.accept()
            record.update(stopped=outcome == "stopped")
            table.stop_reviewer()
            return table.standing()

    def close(self) -> None:
        for name in list(self._tables):
            self._release(name)

    def _go_on(self, table: Table) -> Result:
        table.start_reviewer()
        return table.standing()

    def _remember(self, job: Job, table: Table, flags: Flags) -> None:
        """What is given holds for every later round."""
        settings, state = self._load(table.workspace.repo, flags), table.record.state
        changes = {name: getattr(settings, name) for name in ("effort", "rounds") if flags.get(name)}
        if flags.get("model"):
            changes["models"] = [CALLER, _reviewer(replace(settings, api_base=state["api_base"]), job)]
        if any(state[name] != value for name, value in changes.items()) and not state["decision"]:
            table.stop_reviewer()
            table.record.update(**changes)

    @contextmanager
    def _at(self, session_dir: str) -> Iterator[Table]:
        """A debate that is not going on is let go afterwards, so that the command line can have it."""
        with self._lock:
            table = self._tables.get(Path(session_dir).name) or self._reopen(session_dir)
            try:
                yield table
            finally:
                if not table.going_on:
                    self._release(table.record.state["id"])

    def _reopen(self, session_dir: str) -> Table:
        with ExitStack() as stack:
            record = stack.enter_context(self._find(session_dir))
            if CALLER not in record.state["models"]:
                name = record.state["id"]
                raise ReviewError(
                    f"Debate {name} is between two models.", f"Use `git ab-review think --resume {name}`."
                )
            repo = stack.enter_context(Repo(Path(record.state["root"])))
            return self._keep(Table(record, Workspace(repo), self._load(repo, {}), ExitStack()), stack)

    def _find(self, session_dir: str) -> Record:
        """In the repository that holds its folder, else the one where it began, else the server's own."""
        place = self._roots.get(Path(session_dir).name, Path.cwd())
        with suppress(ReviewError, OSError), Repo(Path(session_dir)) as holder:
            place = holder.root if Record.matching(holder, session_dir) else place
        with Repo(place) as repo:
            return Record.open(repo, folder.documents, session_dir)

    def _keep(self, table: Table, stack: ExitStack) -> Table:
        name = table.record.state["id"]
        table.cleanup.push(stack.pop_all())
        self._tables[name], self._roots[name] = table, table.workspace.repo.root
        return table

    def _release(self, name: str) -> None:
        if table := self._tables.pop(name, None):
            table.stop_reviewer()
            table.cleanup.close()


def _reviewer(settings: Settings, job: Job) -> str:
    """The model that was asked for, else the last `reviewer` setting, else the `model` setting or `auto`."""
    asked = settings.source("model") == "--model"
    name = settings.reviewer[-1] if settings.reviewer and not asked else settings.model
    alone = replace(settings, model=name, pro_model=None, con_model=None, judge_model=None)
    return Chooser(alone, note=job.note).review_seats()[0].model
