"""The MCP server, through which a coding agent reviews, checks evidence, or is itself one side of a debate."""
