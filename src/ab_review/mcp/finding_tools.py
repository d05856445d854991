"""The tools that act on findings, with no model. Their docstrings are what the agent reads.

None of them waives a finding: that is for a person.
"""

from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from ab_review.api import fixes
from ab_review.api.setup import folder_of
from ab_review.api.status import branch_status
from ab_review.files import user_path
from ab_review.git.repo import Repo
from ab_review.mcp.arguments import Folder
from ab_review.mcp.jobs import ToolJob, ToolResult
from ab_review.mcp.runner import ToolRunner
from ab_review.mcp.started import StartedReview, StartedReviews
from ab_review.records.base import to_data
from ab_review.render.agents.compact import compact_finding
from ab_review.render.patches import diff_lines

Name = Annotated[str, Field(description="A finding's `key`, or its id in the last review, such as C1.")]
ReportFile = Annotated[str | None, Field(description="For a finding from CI: the path of its JSON report.")]
PullRequestArgument = Annotated[str | None, Field(description="For a finding that was posted: the pull request's URL.")]


class FindingTools:
    def __init__(self, runner: ToolRunner, started: StartedReviews) -> None:
        self._runner, self._started = runner, started

    async def status(self, ctx: Context, working_dir: Folder = None) -> ToolResult:
        """List the branch's open `findings`, the commit hook's background `reviews`, and reviews that you `started`.

        It reviews nothing, so an empty list is no pass. A finding that you have mended stays until the next review.
        """

        def work(job: ToolJob) -> ToolResult:
            status = branch_status(folder_of(working_dir), job.caller)
            return {
                "branch": status.branch,
                "findings": [to_data(compact_finding(finding)) for finding in status.findings],
                "reviews": to_data(status.reviews),
                "started": [_listed(review) for review in self._started.uncollected()],
            }

        return await self._runner.run(ctx, work)

    async def prove(
        self,
        ctx: Context,
        finding: Name,
        working_dir: Folder = None,
        report: ReportFile = None,
        pr: PullRequestArgument = None,
    ) -> ToolResult:
        """Run a finding's proof on the working tree, in the sandbox.

        `answer` is passes (it is mended), fails (it is still there) or unknown (the run shows nothing: see `reason`).
        """

        def work(job: ToolJob) -> ToolResult:
            folder = folder_of(working_dir)
            with Repo(folder) as repo:
                run = fixes.prove(repo, finding, report_file=_path_in(folder, report), pr=pr, caller=job.caller)
            return {
                "key": run.finding.key,
                "answer": run.answer,
                "command": run.proof.command,
                "run": to_data(run.outcome),
                "reason": run.reason,
            }

        return await self._runner.run(ctx, work)

    async def fix(
        self,
        ctx: Context,
        finding: Name,
        with_test: Annotated[bool, Field(description="Also leave its proof in the working tree.")] = False,
        working_dir: Folder = None,
        report: ReportFile = None,
        pr: PullRequestArgument = None,
    ) -> ToolResult:
        """Apply a finding's patch to the working tree, and get the `diff`. Nothing is staged or run.

        A reviewer wrote the patch, so read it. Then call `prove` if it `has_proof`, and review again.
        """

        def work(job: ToolJob) -> ToolResult:
            folder = folder_of(working_dir)
            with Repo(folder) as repo:
                applied = fixes.fix(
                    repo, finding, with_test=with_test, report_file=_path_in(folder, report), pr=pr, caller=job.caller
                )
            return {
                "key": applied.finding.key,
                "diff": "\n".join(diff_lines(applied.replacements)),
                "patch_status": applied.finding.patch_status,
                "has_proof": applied.finding.evidence.proof is not None,
                "test_path": applied.test_path,
            }

        return await self._runner.run(ctx, work)


def _listed(review: StartedReview) -> ToolResult:
    return {
        "ticket": review.ticket,
        "scope": review.scope.kind,
        "working_dir": str(review.folder),
        "state": "finished" if review.job.future.done() else "running",
    }


def _path_in(folder: Path, typed: str | None) -> Path | None:
    return folder / user_path(typed) if typed else None
