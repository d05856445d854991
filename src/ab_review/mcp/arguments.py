"""The arguments that several tools take, with the descriptions that the agent reads."""

from typing import Annotated, Any, Literal

from pydantic import Field

ScopeArgument = Literal["staged", "unstaged", "uncommitted", "commit", "branch", "range", "lines", "pr"]
TargetArgument = Annotated[
    str | list[str] | None,
    Field(
        description="commit: a revision. branch: its base. uncommitted: optionally a base, to take in the branch's "
        "commits too. range: A..B. lines: FILE:10-40, or several. pr: a URL."
    ),
]
Paths = Annotated[list[str] | None, Field(description="Only these files or folders.")]
Folder = Annotated[str | None, Field(description="The repository. Default: where the server was started.")]
Model = Annotated[str | None, Field(description="Only if the user names one: a litellm name, cli/NAME or local.")]
Effort = Annotated[str | None, Field(description="none, minimal, low, medium, high, xhigh or max.")]
Intent = Annotated[
    str | None,
    Field(description="What the user asked the change to do, with any behaviour that it alters on purpose."),
]
Text = str | dict[str, Any]
