"""Holding a debate: sharpening the question, and each side's turns."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from msgspec import structs

from ab_review import schema
from ab_review.errors import Incomplete, ReviewError
from ab_review.models import catalog, tools
from ab_review.models.ask import Question, ask
from ab_review.models.backend import Seat
from ab_review.models.prompt import ground_rules, prompt_file
from ab_review.models.session import Session
from ab_review.records.base import from_data, to_data
from ab_review.records.debate_replies import Analysis, Framing, Rejoinder, SideReply
from ab_review.records.evidence import Evidence
from ab_review.think import brief
from ab_review.think.framing import Unclear, WrongCommand
from ab_review.think.points import SIDES, Score, Turn, replay
from ab_review.think.report import CALLER
from ab_review.think.results import Run, as_shown, check_result
from ab_review.think.stored import StoredDebate
from ab_review.think.workspace import Workspace

_MOST_FILE_TEXT = 80_000
_MOST_RUNS_A_TURN, _MOST_QUEUED = 12, 3
_LONGEST_COMMAND, _LONGEST_OUTPUT = 20_000, 12_000
_SANDBOX = (
    "Each starts in a fresh copy of the project, without .git or ignored files. It has the system's programs, "
    "no network and 60 seconds."
)


class Debate:
    """Goes on from whatever is stored. Use it as a context manager."""

    def __init__(self, stored: StoredDebate, workspace: Workspace, session: Session) -> None:
        self._stored, self._state, self._workspace = stored, stored.state, workspace
        self._session, self._settings = session, session.settings
        self._cancelled = threading.Event()

    def __enter__(self) -> Self:
        if self._state["tree"] not in (None, self._workspace.tree):
            self._stored.note("The working tree changed during the debate. Earlier evidence is of the earlier files.")
        if reason := self._workspace.no_sandbox:
            self._stored.note(f"Running commands was off, for want of a sandbox: {reason}.")
        self._stored.update(tree=self._workspace.tree)
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        with suppress(ReviewError), self._stored.changing() as state:
            state["usage"] = _added(state["usage"], to_data(self._session.usage()))

    def cancel(self) -> None:
        """From any thread."""
        self._cancelled.set()
        self._session.close()

    def sharpen(self, insist: bool) -> None:
        """Raises `WrongCommand` or `Unclear` if there is nothing to debate."""
        if self._state["framing"]:
            self.frame(from_data(self._state["framing"], Framing))
            return
        state, workspace, seat = self._state, self._workspace, replace(self._seat(0), role="Framing")
        question = Question(
            ground_rules(),
            brief.request_brief(state, workspace, self._settings.rules, self._budget()),
            prompt_file(__file__, "framing"),
            schema=schema.load("debate-framing"),
            reply=Framing,
            tools=self._reading_tools(),
            files=partial(workspace.texts, state["files"], self._settings.exclude),
        )
        framing = ask(self._session, seat, question).reply
        if framing.kind == "unclear" and not insist:
            raise Unclear(framing.question)
        if framing.kind in ("code_review", "pull_request") and not insist:
            raise WrongCommand(framing.kind)
        if framing.kind == "unclear" or not framing.question.strip():
            framing = structs.replace(framing, question=state["request"])
        self.frame(framing)

    def clarify(self, question: str, answer: str) -> None:
        """Add the user's answer to a request that was unclear."""
        request = f"{self._state['request']}\nAsked: {question}\nThe user answered: {self._workspace.mask(answer)}"
        self._stored.update(request=request)

    def frame(self, framing: Framing) -> None:
        """What the user named is added to what was worked out."""
        files = [*self._state["files"], *self._workspace.existing(framing.relevant_files)]
        constraints = [*self._state["constraints"], *framing.constraints]
        lists = {"relevant_files": list(dict.fromkeys(files)), "constraints": list(dict.fromkeys(constraints))}
        self._stored.update(framing=to_data(structs.replace(framing, kind="question")) | lists)

    def run(self) -> None:
        """Rounds between two models, until code finds an outcome."""
        while not (score := replay(self._state["turns"])).outcome(self._state["rounds"]):
            number = score.rounds_done + 1
            self._session.progress.note(f"Round {number}: {'analysing alone' if number == 1 else 'comparing'}")
            spoken = {turn["side"] for turn in self._state["turns"] if turn["round"] == number}
            # One side's failure waits for the other, whose answer is paid for.
            jobs = [partial(_failure_of, partial(self.take_turn, side, number)) for side in {0, 1} - spoken]
            for failure in filter(None, self._session.together(jobs)):
                raise failure
        self._stored.clear_cache()

    def take_turn(self, side: int, number: int) -> None:
        seat, workspace, state = self._seat(side), self._workspace, self._state
        offered = self._reading_tools() + [self._command_tool(side, number)] * (not workspace.no_sandbox)
        question: Question[SideReply] = Question(
            self.rules(),
            self.brief(),
            self.task(side, number),
            schema=schema.load("debate-analysis" if number == 1 else "debate-turn"),
            reply=Analysis if number == 1 else Rejoinder,
            tools=offered,
            checker=workspace.checker,
            claims=lambda reply: reply.evidence,
            files=partial(workspace.texts, state["framing"]["relevant_files"], self._settings.exclude),
            ids=_due(replay(self._turns_seen(number)), side),
            web=state["web"],
        )
        answer = ask(self._session, seat, question)
        if self._cancelled.is_set():
            raise answer.error or Incomplete("The run was cancelled.")
        if answer.error:
            self._stored.note(f"Side {SIDES[side]} could not repair its quotes in round {number}: {answer.error.cause}")
        if state["web"] and (seat.kind == "local" or "web" in self._session.rejected(seat)):
            self._stored.note(f"Side {SIDES[side]} had no web search: {seat.model} does not offer it.")
        self._enter(side, number, answer.reply, answer.evidence)

    def enter_callers_turn(self, number: int, reply: SideReply) -> None:
        """The caller's own commands cannot be seen, so those that it cites are run again here."""
        evidence = [self._workspace.checker.check(claim) for claim in reply.evidence]
        known = {name for run in self._runs_seen(0, number) for name in (run["id"], run["command"])}
        self._run_all(0, number, [cited.command for cited in reply.results if cited.command not in known])
        self._enter(0, number, reply, evidence)

    def rules(self) -> str:
        return f"{prompt_file(__file__, 'system')}\n\n{ground_rules()}"

    def brief(self, with_files: bool = True) -> str:
        return brief.question_brief(self._state, self._workspace, self._settings.rules, self._budget() * with_files)

    def task(self, side: int, number: int) -> str:
        state = self._state
        abilities = self.abilities(side)
        if number == 1:
            # The sides must differ here, or one model in both would get the first's answer from the cache.
            return f"{prompt_file(__file__, 'analysis')}\n\n{abilities}\n\nYou are side {SIDES[side]}."
        turns = self._turns_seen(number)
        score = replay(turns)
        due = _due(score, side)
        last = " It is the last, so a new point or position cannot be answered." * (number >= state["rounds"])
        runs = [run for run in self._runs_seen(side, number) if (run["round"], run["side"]) != (number, side)]
        sections = [
            brief.so_far(turns, runs, score, state["models"], self.brief()),
            prompt_file(__file__, "turn"),
            abilities,
            f"You are side {SIDES[side]}. This is round {number}.{last}",
            f"Take a stance on each of: {', '.join(due)}." if due else "No point awaits your stance.",
            "You hold no position: take one back, take the other's, or give a `new_position`."
            * (not score.held_position(side)),
        ]
        return "\n\n".join(filter(None, sections))

    def abilities(self, side: int) -> str:
        seat, queue = self._seat(side), f"put up to {_MOST_QUEUED} shell commands in `run_next`"
        if self._workspace.no_sandbox:
            commands = "Commands cannot be run in this debate, so leave `results` empty."
        elif seat.model == CALLER:
            commands = f"Commands that you cite are run again, so cite output that will be the same. {_SANDBOX}"
        elif seat.kind == "api":
            commands = f"Test a claim with the `run_command` tool. Only if you lack that tool, {queue}."
        else:
            commands = f"To test a claim, {queue}; you can cite their output in the next round. {_SANDBOX}"
        web = " Search the web where it helps, and list what you read in `sources`."
        return commands + web if self._state["web"] else commands

    def _enter(self, side: int, number: int, reply: SideReply, evidence: Sequence[Evidence]) -> None:
        results = [check_result(to_data(cited), self._runs_seen(side, number)) for cited in reply.results]
        self._run_all(side, number, reply.run_next[:_MOST_QUEUED])
        with self._stored.changing() as state:
            turn = {"round": number, "side": side, "model": state["models"][side]}
            state["turns"].append(turn | to_data(reply) | {"evidence": to_data(evidence), "results": results})

    def _turns_seen(self, number: int) -> list[Turn]:
        """A side sees only earlier rounds, except that a reviewer answers the caller's turn once they compare."""
        answers_caller = number > 1
        turns = self._state["turns"]
        return [turn for turn in turns if turn["round"] < number or (answers_caller and turn["model"] == CALLER)]

    def _runs_seen(self, side: int, number: int) -> list[Run]:
        answers_caller = number > 1 and self._state["models"][0] == CALLER
        seen = [run for run in self._state["runs"] if run["round"] < number or run["side"] == side or answers_caller]
        return sorted(seen, key=lambda run: (run["round"], run["side"]))

    def _command_tool(self, side: int, number: int) -> tools.Tool:
        text = f"Run a shell command. {_SANDBOX} The result starts with an id to cite it by."
        return tools.Tool(
            "run_command", text, {"command": {"type": "string"}}, ("command",), self._runner(side, number)
        )

    def _run_all(self, side: int, number: int, commands: list[str]) -> None:
        for command in dict.fromkeys(commands if not self._workspace.no_sandbox else []):
            try:
                self._runner(side, number)(command)
            except ReviewError as error:
                if self._cancelled.is_set():
                    raise
                self._stored.note(f"A command of side {SIDES[side]} did not run: {error.cause}")

    def _runner(self, side: int, number: int) -> Callable[[str], str]:
        """What already ran in this turn before a stop is replayed, so that the conversation is the same again."""
        asked = Counter[str]()

        def run(command: str) -> str:
            command, mask = self._workspace.mask(command), self._workspace.mask
            own = [each for each in self._state["runs"] if each["side"] == side]
            this_turn = [each for each in own if each["round"] == number]
            asked[command] += 1
            if replayed := [each for each in this_turn if each["command"] == command][asked[command] - 1 :]:
                return as_shown(replayed[0])
            if len(this_turn) >= _MOST_RUNS_A_TURN:
                raise ReviewError(f"A turn may run {_MOST_RUNS_A_TURN} commands at most.")
            if not command.strip() or "\0" in command or len(command) > _LONGEST_COMMAND:
                raise ReviewError(f"A command must be text of 1 to {_LONGEST_COMMAND:,} characters.")
            command = command.encode(errors="replace").decode()
            ended, output = self._workspace.sandbox().run(command, self._cancelled)
            done = {"id": f"R{SIDES[side]}{len(own) + 1}", "side": side, "round": number, "command": command}
            done |= {"ended": ended, "output": brief.shortened(mask(output), _LONGEST_OUTPUT)}
            with self._stored.changing() as state:
                state["runs"].append(done)
            return as_shown(done)

        return run

    def _reading_tools(self) -> list[tools.Tool]:
        checker = self._workspace.checker
        return [*tools.reading_tools(checker), tools.history_tool(checker, self._workspace.snapshot)]

    def _seat(self, side: int) -> Seat:
        return Seat(f"Side {SIDES[side]}", self._state["models"][side], "--reviewer")

    def _budget(self) -> int:
        """Characters of files. Most of the smaller window is left for the debate itself."""
        return min(_MOST_FILE_TEXT, *(catalog.window(self._seat(side)) * 3 // 4 for side in (0, 1)))


def _due(score: Score, side: int) -> list[str]:
    """The points that await this side's stance. A minor one is answered once."""
    return [p.id for p in score.differences() if p.latest(1 - side) and (p.significant or not p.latest(side))]


def _failure_of(job: Callable[[], None]) -> ReviewError | None:
    try:
        job()
    except ReviewError as error:
        return error
    return None


def _added(before: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    """A cost that was unknown once stays unknown."""
    pairs = {key: (before.get(key, 0), value) for key, value in now.items()}
    return {key: None if None in pair else round(sum(pair), 6) for key, pair in pairs.items()}
