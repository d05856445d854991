"""What a coding agent reads: compact replies for the MCP server, and the words of the Stop hook."""
