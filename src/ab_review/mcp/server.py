"""The tools as a client sees them. Their docstrings are what the calling agent reads."""

import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from ab_review import __version__
from ab_review.api.setup import scope_of
from ab_review.files import user_path
from ab_review.mcp import reviews, written
from ab_review.mcp.debates import Debates
from ab_review.mcp.jobs import Job, Result, Tell
from ab_review.models.prompt import prompt_file

Kind = Literal["staged", "unstaged", "commit", "branch", "range", "lines", "pr"]
Target = Annotated[
    str | list[str] | None,
    Field(description="commit: a revision. branch: its base. range: A..B. lines: FILE:10-40, or several. pr: a URL."),
]
Paths = Annotated[list[str] | None, Field(description="Only these files or folders.")]
Folder = Annotated[str | None, Field(description="The repository. Default: where the server was started.")]
Model = Annotated[str | None, Field(description="Only if the user names one: a litellm name, cli/NAME or local.")]
Effort = Annotated[str | None, Field(description="none, minimal, low, medium, high, xhigh or max.")]
Text = str | dict[str, Any]


class Tools:
    """`explain` words any failure for the user."""

    def __init__(self, explain: Callable[[Exception], str]) -> None:
        self._explain = explain
        self.debates = Debates()

    async def ab_review(
        self,
        ctx: Context,
        scope: Kind,
        target: Target = None,
        paths: Paths = None,
        working_dir: Folder = None,
        model: Model = None,
        effort: Effort = None,
        fail_on: Annotated[str | None, Field(description="Such as `major` or `critical,strong-unverified`.")] = None,
    ) -> Result:
        """Review a change: one model argues for it, one against, every quote is checked, and a judge rules.

        Returns the report. `status` is passed, nothing, blocked, unverified or incomplete. Only the first two open
        the gate: incomplete means that some of the change was NOT reviewed.
        """
        flags, place = {"model": model, "effort": effort, "fail-on": fail_on}, _folder(working_dir)
        return await self._run(
            _teller(ctx),
            lambda job: reviews.review(job, place, scope_of(scope, target, paths), flags),
        )

    async def cross_review(
        self,
        ctx: Context,
        scope: Kind = "pr",
        target: Target = None,
        paths: Paths = None,
        working_dir: Folder = None,
        reviewers: Annotated[list[str] | None, Field(description="Two models. The first opens.")] = None,
        vault: Annotated[str | None, Field(description="The Obsidian vault that takes the note.")] = None,
        rounds: int | None = None,
        effort: Effort = None,
    ) -> Result:
        """Have two models review a pull request or a local change, and answer each other's findings.

        Writes a Markdown note, whose path is `note`. A `status` of incomplete means that it did not finish.
        """
        flags = {"reviewer": reviewers or None, "vault": vault, "rounds": rounds, "effort": effort}
        place = _folder(working_dir)
        return await self._run(
            _teller(ctx),
            lambda job: reviews.cross(job, place, scope_of(scope, target, paths), flags),
        )

    async def verify_evidence(
        self,
        ctx: Context,
        evidence: list[dict[str, Any]] | Text,
        working_dir: Folder = None,
        staged: bool = False,
        rev: str | None = None,
    ) -> Result:
        """Check quotes of code against the working tree, the index (`staged`) or a commit (`rev`). Uses no model.

        `evidence` is a list of {file, line, snippet, strength: strong|moderate|weak}, or a report that holds one.
        Each item comes back with its `status`. `passed` is false if a strong item is not VERIFIED.
        """
        return await self._run(_teller(ctx), lambda _: reviews.verify(_folder(working_dir), evidence, staged, rev))

    async def review_begin(
        self,
        ctx: Context,
        question: Annotated[str, Field(description="The request, sharpened to one clear decision or target.")] = "",
        project_context: Annotated[str, Field(description="Stack, scale, what was tried. Favour no answer.")] = "",
        relevant_files: list[str] | None = None,
        constraints: list[str] | None = None,
        input: Annotated[str, Field(description="Or those four as one text, under QUESTION: and so on.")] = "",
        working_dir: Folder = None,
        model: Model = None,
        effort: Effort = None,
        rounds: int | None = None,
        web: Annotated[bool, Field(description="Let the reviewer search the web.")] = False,
        insist: Annotated[bool, Field(description="The user wants a debate, though it reads like a review.")] = False,
        resume: Annotated[
            str | None, Field(description="A `session_dir` to go on with, in place of a question.")
        ] = None,
    ) -> Result:
        """Start a debate on a technical question between you and a reviewer model. Not for reviewing a change.

        Work out the question and its context yourself, and ask the user only if no target can be inferred. Show them
        `sharpened`, work through `analysis_prompt` alone, then call `review_wait`.
        """
        flags = {"model": model, "effort": effort, "rounds": rounds}
        if resume:
            return await self._run(_teller(ctx), lambda job: self.debates.resume(job, resume, flags))
        given = {"question": question, "context": project_context}
        lists = {"relevant_files": relevant_files, "constraints": constraints}
        framing = written.read_request(input) | {key: value for key, value in (given | lists).items() if value}
        return await self._run(
            _teller(ctx), lambda job: self.debates.begin(job, _folder(working_dir), framing, flags, web, insist)
        )

    async def review_wait(
        self,
        ctx: Context,
        session_dir: str,
        analysis: Annotated[Text | None, Field(description="Your own analysis, unless you saved it.")] = None,
        seconds: Annotated[float, Field(description="How long to wait for the reviewer.", ge=0)] = 45,
    ) -> Result:
        """Wait for the reviewer's turn. `next` says what to do.

        analyze: give your own analysis first. running: call this again. cross_check: work through `reply_prompt` and
        call `review_reply`. done: call `review_end` with `outcome`. stopped: the debate was stopped or skipped.
        """
        tell = _teller(ctx)
        standing = await self._run(tell, lambda job: self.debates.advance(job, session_dir, analysis))
        if standing["next"] != "running":
            return standing
        if reviewer := self.debates.reviewer(standing["id"]):
            await reviewer.watch(tell, seconds)
        return await self._run(tell, lambda job: self.debates.collect(standing["session_dir"]))

    async def review_reply(
        self,
        ctx: Context,
        session_dir: str,
        input: Annotated[Text, Field(description="The JSON object that `reply_prompt` describes.")],
        model: Model = None,
        effort: Effort = None,
    ) -> Result:
        """Send your stances, evidence and new points to the reviewer, then call `review_wait`.

        A `model` or `effort` is the reviewer's, and is remembered for later rounds.
        """
        flags = {"model": model, "effort": effort}
        return await self._run(_teller(ctx), lambda job: self.debates.reply(job, session_dir, input, flags))

    async def review_end(
        self,
        ctx: Context,
        session_dir: str,
        outcome: Literal["consensus", "stalemate", "stopped", "skipped", "accepted"],
    ) -> Result:
        """End a debate and get its `summary` for the user. On a stalemate, ask them to decide.

        Whether it is a consensus or a stalemate is decided by code. The other three record the USER's word: stopped
        (it can be resumed), skipped, or accepted (they took the recommendation as their decision).
        """
        return await self._run(_teller(ctx), lambda _: self.debates.end(session_dir, outcome))

    async def _run(self, tell: Tell, work: Callable[[Job], Result]) -> Result:
        job = Job(work)
        await job.watch(tell)
        if isinstance(error := job.future.exception(), Exception):
            raise ToolError(self._explain(error))
        return job.future.result()


def build(tools: Tools) -> MCPServer:
    @asynccontextmanager
    async def lifespan(_: MCPServer) -> AsyncIterator[None]:
        try:
            yield
        finally:
            tools.debates.close()

    instructions = prompt_file(__file__, "instructions")
    server = MCPServer(
        "ab-review", instructions=instructions, version=__version__, log_level="WARNING", lifespan=lifespan
    )
    server.add_tool(tools.verify_evidence, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    debate = (tools.review_begin, tools.review_wait, tools.review_reply, tools.review_end)
    for tool in (tools.ab_review, tools.cross_review, *debate):
        server.add_tool(tool, annotations=ToolAnnotations(destructive_hint=False))
    return server


def _teller(ctx: Context) -> Tell:
    steps = itertools.count(1)
    return lambda message: ctx.report_progress(next(steps), message=message)


def _folder(working_dir: str | None) -> Path:
    return user_path(working_dir or ".").absolute()
