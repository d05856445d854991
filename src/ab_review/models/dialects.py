"""How each agent CLI is run headless and read-only, how its output is read, and whether it is logged in."""

import json
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ab_review.errors import NoModel
from ab_review.models.backend import Completion, Request


class Failed(Exception):
    """What the CLI said went wrong, and the HTTP status behind it if it gave one."""

    def __init__(self, said: str, status: object = None) -> None:
        super().__init__(said)
        self.status = status if isinstance(status, int) and status >= 400 else 0


@dataclass(frozen=True)
class Dialect:
    programs: tuple[str, ...]
    log_in: str  # the command that a user runs to log in
    arguments: Callable[[Request, Path], list[str]]  # may write files to the folder, which is not the workspace
    read: Callable[[str], Completion]  # from stdout; raises `Failed`
    logged_in: Callable[[Callable[..., tuple[int, str]]], bool]  # given a way to run the program
    environment: Mapping[str, str] = field(default_factory=dict)
    has_web: bool = True

    def find(self) -> str | None:
        for name in self.programs:
            # Cursor's newer name is one that any program might have.
            if (path := shutil.which(name)) and (name != "agent" or "cursor" in os.path.realpath(path).lower()):
                return str(Path(path).absolute())
        return None


def _object(output: str) -> dict[str, Any]:
    """The last JSON object that starts a line. Some CLIs print notices before it."""
    for start in (output.rfind("\n{") + 1, 0):
        with suppress(ValueError):
            if isinstance(found := json.JSONDecoder().raw_decode(output[start:])[0], dict):
                return found
    return {}


def _reply(text: Any, input_tokens: int, output_tokens: int, cost: float | None = None) -> Completion:
    if not isinstance(text, str):
        raise Failed("")
    return Completion({"role": "assistant", "content": text}, "stop", input_tokens, output_tokens, cost)


def _lenient(node: Any) -> Any:
    """Claude Code checks a reply afterwards, so under a strict schema each omitted null would cost a turn."""
    if isinstance(node, list):
        return [_lenient(each) for each in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "object" and (fields := node.get("properties")):
        node = node | {"required": [name for name in fields if "anyOf" not in fields[name]]}
    return {key: _lenient(value) for key, value in node.items() if key != "additionalProperties"}


def _claude_arguments(request: Request, _: Path) -> list[str]:
    web = ["WebSearch", "WebFetch"] * request.web
    effort = {"none": "low", "minimal": "low"}.get(request.effort or "", request.effort)
    return [
        *("--print", "--output-format", "json", "--json-schema", json.dumps(_lenient(request.schema))),
        *("--tools", ",".join(["Read", "Grep", "Glob", *web]), "--permission-mode", "dontAsk"),
        # No hooks, plugins, MCP servers or instruction files, and no reading outside the folder.
        *("--safe-mode", "--restricted", "--strict-mcp-config", "--no-session-persistence"),
        *(["--allowedTools", ",".join(web)] if web else []),
        *(["--effort", effort] if effort else []),
    ]


def _claude_read(output: str) -> Completion:
    result = _object(output)
    if result.get("is_error") and result.get("subtype") != "error_max_structured_output_retries":
        raise Failed(str(result.get("result") or result.get("subtype")), result.get("api_error_status"))
    usage, data = result.get("usage") or {}, result.get("structured_output")
    read = sum(usage.get(f"{kind}input_tokens") or 0 for kind in ("", "cache_read_", "cache_creation_"))
    text = json.dumps(data, ensure_ascii=False) if data else result.get("result", "" if result else None)
    return _reply(text, read, usage.get("output_tokens", 0), result.get("total_cost_usd"))


def _codex_arguments(request: Request, folder: Path) -> list[str]:
    (schema := folder / "schema.json").write_text(json.dumps(request.schema))
    # As settings, since `--disable` fails on a feature that the installed version does not have.
    settings = [f"features.{name}=false" for name in ("hooks", "apps", "plugins", "unbounded_connection_retries")]
    settings += ["project_doc_max_bytes=0", f'web_search="{"live" if request.web else "disabled"}"']
    settings += [f'model_reasoning_effort="{request.effort}"'] * bool(request.effort)
    return [
        *("exec", "--sandbox", "read-only", "--ephemeral", "--ignore-user-config", "--ignore-rules"),
        *("--skip-git-repo-check", "--color", "never", "--json", "--output-schema", str(schema)),
        *(word for setting in settings for word in ("--config", setting)),
    ]


def _codex_read(output: str) -> Completion:
    text, problem = "", ""
    for event in map(_object, output.split("\n")):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(message)}}:
                text = message
            case {"type": "turn.completed", "usage": dict(usage)}:
                return _reply(text, usage.get("input_tokens", 0), usage.get("output_tokens", 0))
            case {"type": "error", "message": message} | {"type": "turn.failed", "error": {"message": message}}:
                problem = message
    raise Failed(problem)


def _cursor_arguments(request: Request, _: Path) -> list[str]:
    # Without a mode, --print edits files.
    return ["--print", "--mode", "ask", "--trust", "--output-format", "json"]


def _cursor_read(output: str) -> Completion:
    result = _object(output)
    if result.get("is_error"):
        raise Failed(str(result.get("result")))
    usage = result.get("usage") or {}
    return _reply(result.get("result"), usage.get("inputTokens", 0), usage.get("outputTokens", 0))


def _gemini_arguments(request: Request, folder: Path) -> list[str]:
    allowed = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"]
    allowed += ["google_web_search", "web_fetch"] * request.web
    (policy := folder / "policy.toml").write_text(
        '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 900\n\n'
        f'[[rule]]\ntoolName = {json.dumps(allowed)}\ndecision = "allow"\npriority = 950\n'
    )
    return [
        # Not `plan`: headless, the agent may leave that mode by itself, and then everything is approved.
        *("--approval-mode", "default", "--admin-policy", str(policy), "--skip-trust", "--extensions", "none"),
        *("--output-format", "json", "--prompt", "Reply with the JSON object alone."),
    ]


def _gemini_read(output: str) -> Completion:
    result = _object(output)
    if error := result.get("error"):
        raise Failed(str(error.get("message")), error.get("code"))
    used = [model.get("tokens", {}) for model in result.get("stats", {}).get("models", {}).values()]
    written = sum(each.get("candidates", 0) + each.get("thoughts", 0) for each in used)
    return _reply(result.get("response"), sum(each.get("prompt", 0) for each in used), written)


def _gemini_logged_in(_: object) -> bool:
    """It has no command for this. The token itself may be in the system's keychain, and is never read."""
    folder = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    with suppress(OSError):
        if _object((folder / "google_accounts.json").read_text(errors="replace")).get("active"):
            return True
    return (folder / "oauth_creds.json").is_file()


# In the order that `auto` tries them.
DIALECTS = {
    "claude": Dialect(
        ("claude",),
        "claude auth login",
        _claude_arguments,
        _claude_read,
        lambda run: _object(run("auth", "status", "--json")[1]).get("loggedIn") is True,
        # With attachments on, `@name` in the change is taken as an order to attach that file.
        {
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "2",
        },
    ),
    "codex": Dialect(
        ("codex",), "codex login", _codex_arguments, _codex_read, lambda run: run("login", "status")[0] == 0
    ),
    "cursor": Dialect(
        ("cursor-agent", "agent"),
        "cursor-agent login",
        _cursor_arguments,
        _cursor_read,
        lambda run: _object(run("status", "--format", "json")[1]).get("isAuthenticated") is True,
        {"NO_OPEN_BROWSER": "1"},
        has_web=False,
    ),
    "gemini": Dialect(
        ("gemini",), "gemini", _gemini_arguments, _gemini_read, _gemini_logged_in, {"NO_BROWSER": "true"}
    ),
}


def parse(model: str) -> tuple[str, str]:
    """`cli/claude:opus` is the CLI `claude` and its model `opus`."""
    name, _, own_model = model.removeprefix("cli/").partition(":")
    return name, own_model


def locate(model: str, setting: str = "--model") -> tuple[Dialect, str]:
    """The CLI's dialect and the path of its program."""
    name = parse(model)[0]
    if name not in DIALECTS:
        names = ", ".join(f"cli/{each}" for each in DIALECTS)
        raise NoModel(f"{model} is not an agent CLI that can be used.", f"Set {setting} to one of {names}.")
    if not (program := DIALECTS[name].find()):
        cause = f"{model} needs `{DIALECTS[name].programs[0]}`, which is not on PATH."
        raise NoModel(cause, f"Install it and log in, or change {setting}.")
    return DIALECTS[name], program
