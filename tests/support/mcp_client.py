"""The MCP SDK's own client, as an agent would use it."""

from contextlib import asynccontextmanager

import anyio
from support.debate import QUESTION


class Agent:
    def __init__(self, client):
        self.client, self.progress = client, []

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments, progress_callback=self._heard)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error and "Internal error" not in result.content[0].text
        return result.content[0].text

    async def begin(self, **more):
        return (await self("review_begin", question=QUESTION, **more))["session_dir"]

    async def _heard(self, progress, total, message):
        self.progress.append(message)


@asynccontextmanager
async def connected(server=None, **options):
    import mcp

    from ab_review.mcp.server import build

    async with mcp.Client(server or build(str), **options) as client:
        yield Agent(client)


async def until(condition):
    with anyio.fail_after(120):
        while not condition():
            await anyio.sleep(0.02)
