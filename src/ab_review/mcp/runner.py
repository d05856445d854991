"""Between a tool call and its job: progress goes to the client, and a failure becomes a tool error."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from ab_review.mcp.jobs import ReportProgress, ToolJob, ToolResult


@dataclass(frozen=True)
class ToolRunner:
    explain: Callable[[Exception], str]  # words any failure for the user

    async def run(self, ctx: Context, work: Callable[[ToolJob], ToolResult]) -> ToolResult:
        job = ToolJob(work)
        await job.watch(progress_reporter(ctx))
        return self.result_of(job)

    def result_of(self, finished: ToolJob) -> ToolResult:
        if isinstance(error := finished.future.exception(), Exception):
            raise ToolError(self.explain(error))
        return finished.future.result()


def progress_reporter(ctx: Context) -> ReportProgress:
    steps = itertools.count(1)
    return lambda message: ctx.report_progress(next(steps), message=message)
