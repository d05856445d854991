"""Settings: a flag, then `AB_REVIEW_<NAME>`, then git config, then `.ab-review.toml`, then the default."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ab_review import schema
from ab_review.errors import ReviewError
from ab_review.files import decode
from ab_review.records.scales import SEVERITIES

POLICY_FILE = ".ab-review.toml"
DEFAULT = "default"
FORMATS = ("text", "json", "markdown", "html", "sarif", "github", "gitlab")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
GATE_WORDS = (*SEVERITIES, "proved", "ordinary", "strong-unverified", "never")


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    pro_model: str | None = None
    con_model: str | None = None
    judge_model: str | None = None
    reviewer: tuple[str, ...] = ()
    effort: str | None = None
    api_base: str | None = None
    fail_on: tuple[str, ...] = ("critical", "proved", "strong-unverified")
    repairs: int = 1
    timeout: float | None = None
    max_cost: float = 5.0
    jobs: int = 8
    no_cache: bool = False
    format: str = "text"
    exclude: tuple[str, ...] = ()
    rules: tuple[str, ...] = ("AGENTS.md", "CLAUDE.md", "REVIEW.md")
    on_error: str | None = None
    max_lines: int = 50_000
    keep_warm: float = 3600
    rounds: int | None = None
    vault: str | None = None
    output_dir: str | None = None
    prove: str = "auto"
    sandbox: str = "auto"
    sandbox_paths: tuple[str, ...] = ()
    context: str | None = None
    background: bool = False
    skip: bool = False
    post: bool = False
    waivers: str = "change"
    private: tuple[str, ...] = ()
    language: str | None = None
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # the values are secrets
    sources: Mapping[str, str] = field(default_factory=dict, compare=False)
    warnings: tuple[str, ...] = field(default=(), compare=False)

    def source(self, name: str) -> str:
        """Where a setting came from, as the user would look for it: `--model`, `AB_REVIEW_MODEL` and so on."""
        return self.sources.get(name, DEFAULT)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("it must be text")
    return value.strip()


def _model(value: Any) -> str:
    """Our own names are taken in any letter case. A provider's are passed on as they are."""
    return re.sub(r"(?i)^(?:auto$|local(?=/|$)|cli/\w+)", lambda ours: ours[0].lower(), _text(value))


def _list(value: Any) -> tuple[str, ...]:
    entries = value if isinstance(value, list | tuple) else [value]
    return tuple(word for entry in entries for word in map(str.strip, _text(entry).split(",")) if word)


def _choice(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        word = _text(value).lower().replace("_", "-")
        if word not in choices:
            raise ValueError(f"choose from {', '.join(choices)}.{did_you_mean(word, choices)}".rstrip("."))
        return word

    return parse


def _number(least: float, whole: bool = False) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or number < least or (whole and not number.is_integer()):
            raise ValueError(f"it must be a {'whole ' * whole}number, at least {least:g}")
        return int(number) if whole else number

    return parse


def _switch(value: Any) -> bool:
    return _choice("true", "yes", "on", "1", "false", "no", "off", "0")(str(value)) in ("true", "yes", "on", "1")


def _url(value: Any) -> str:
    if not re.match(r"https?://[^\s/]", _text(value)):
        raise ValueError("it must be a URL that starts with http:// or https://")
    return _text(value)


def _fail_on(value: Any) -> tuple[str, ...]:
    words = [word for entry in _list(value) for word in entry.split()]
    levels = tuple(dict.fromkeys(map(_choice(*GATE_WORDS), words)))
    if not levels or ("never" in levels and len(levels) > 1):
        raise ValueError("give one or more levels, or `never` alone")
    return levels


def _prove(value: Any) -> str:
    if str(value).strip().lower() == "auto":
        return "auto"
    try:
        return "on" if _switch(value) else "off"
    except ValueError:
        raise ValueError("choose from auto, on, off") from None


def _headers(value: Any) -> tuple[tuple[str, str], ...]:
    """`Name: value`, one to a line or to a git config entry."""
    entries = value if isinstance(value, list | tuple) else [value]
    lines = [line for entry in entries for line in _text(entry).splitlines() if line.strip()]
    found = [re.fullmatch(r"\s*([\w-]+)\s*[:=]\s*([ -~]+?)\s*", line) for line in lines]
    if not all(found):
        raise ValueError("write each header as `Name: value`, in ASCII")
    return tuple((header[1], header[2]) for header in found if header)


PARSERS: dict[str, Callable[[Any], Any]] = {
    "model": _model,
    "pro-model": _model,
    "con-model": _model,
    "judge-model": _model,
    "reviewer": _list,
    "effort": _choice(*EFFORTS),
    "api-base": _url,
    "fail-on": _fail_on,
    "repairs": _number(0, whole=True),
    "timeout": _number(0.001),
    "max-cost": _number(0),
    "jobs": _number(1, whole=True),
    "no-cache": _switch,
    "format": _choice(*FORMATS),
    "exclude": _list,
    "rules": _list,
    "on-error": _choice("warn", "block"),
    "max-lines": _number(1, whole=True),
    "keep-warm": _number(0),
    "rounds": _number(1, whole=True),
    "vault": _text,
    "output-dir": _text,
    "prove": _prove,
    "sandbox": _choice("auto", "none"),
    "sandbox-paths": _list,
    "context": _text,
    "background": _switch,
    "skip": _switch,
    "post": _switch,
    "waivers": _choice("change", "target"),
    "private": _list,
    "language": _text,
    "headers": _headers,
}


def variable(name: str) -> str:
    return "AB_REVIEW_" + name.upper().replace("-", "_")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" Did you mean '{each}'?" for each in get_close_matches(word, list(choices), n=1, cutoff=0.7))


def load(
    flags: Mapping[str, Any],
    environment: Mapping[str, str],
    git_config: Iterable[tuple[str, str]],
    policy: bytes | None,
) -> Settings:
    """`flags` is keyed by setting name, with hyphens or underscores. None or an empty tuple means not given."""
    found = {name: (value, POLICY_FILE) for name, value in _policy(policy).items()} if policy else {}
    warnings = []
    from_git: dict[str, list[str]] = {}
    for key, value in git_config:
        if key.startswith("ab-review."):
            from_git.setdefault(_spelling(key.removeprefix("ab-review.")), []).append(value)
    for name, values in from_git.items():
        if name in PARSERS:
            found[name] = (values if PARSERS[name] in (_list, _headers) else values[-1], f"git config ab-review.{name}")
        else:
            warnings.append(f"git config ab-review.{name} is not a setting.{did_you_mean(name, PARSERS)}")
    for key, value in environment.items():
        if key.startswith("AB_REVIEW_") and value.strip():
            name = _spelling(key.removeprefix("AB_REVIEW_"))
            if name in PARSERS:
                found[name] = (value, key)
            elif hint := did_you_mean(name, PARSERS):
                warnings.append(f"{key} is not a setting.{hint}")
    for key, value in flags.items():
        if value is not None and value is not False and value != ():
            found[_spelling(key)] = (value, f"--{_spelling(key)}")
    parsed = {name.replace("-", "_"): _parse(name, value, source) for name, (value, source) in found.items()}
    return Settings(**parsed, sources={name: source for name, (_, source) in found.items()}, warnings=tuple(warnings))


def read_toml(data: bytes, name: str) -> dict[str, Any]:
    import tomllib

    if (text := decode(data)) is None:
        raise ReviewError(f"{name} is not a text file.", "Save it as UTF-8.")
    # Text pasted from a web page has no-break spaces in its indents and around `=`.
    text = re.sub(r"(?m)^[\w\s-]*=?\s*", lambda start: start[0].replace("\xa0", " "), re.sub(r"\r\n?", "\n", text))
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ReviewError(f"{name} is not valid TOML: {error}.", "Mend it; text values need straight quotes.") from None


def _spelling(key: str) -> str:
    """`FAIL_ON`, `failOn` and `fail-on` are one name."""
    letters = re.sub(r"[\s_-]", "", key).lower()
    known = (*PARSERS, "format-version")
    return next((name for name in known if name.replace("-", "") == letters), key.lower().replace("_", "-"))


def _parse(name: str, value: Any, source: str) -> Any:
    try:
        return PARSERS[name](value)
    except ValueError as error:
        where = f"`{name}` in {source}" if source == POLICY_FILE else source
        shown = (
            "not usable"
            if name in ("api-base", "headers")
            else repr(",".join(value) if isinstance(value, tuple) else value)
        )
        raise ReviewError(f"{where} is {shown}: {error}{'' if str(error).endswith('?') else '.'}") from None


def _policy(data: bytes) -> dict[str, Any]:
    rules = schema.load("policy")
    policy: dict[str, Any] = {}
    for key, value in read_toml(data, POLICY_FILE).items():
        name = _spelling(key)
        if name not in rules["properties"]:
            raise _not_policy(key, name, value, rules["properties"])
        if name in policy:
            raise ReviewError(f"{POLICY_FILE} sets `{name}` twice.", "Keep one of them.")
        value = _parse(name, value, POLICY_FILE) if name in PARSERS else 1 if value == "1" else value
        policy[name] = list(value) if isinstance(value, tuple) else value
    if problems := schema.problems(policy, rules):
        raise ReviewError(f"{POLICY_FILE}: {problems[0]}.", "Mend it, or upgrade git-ab-review if the file is newer.")
    policy.pop("format-version", None)
    return policy


def _not_policy(key: str, name: str, value: Any, allowed: Iterable[str]) -> ReviewError:
    cause = f"`{key}` cannot be set in {POLICY_FILE}, which is committed and so holds policy only."
    if name in PARSERS:
        return ReviewError(cause, f"It belongs in `git config ab-review.{name}`, {variable(name)} or a flag.")
    if re.search(r"key|token|secret|password", name):
        return ReviewError(cause, "A key belongs in the provider's environment variable, such as OPENAI_API_KEY.")
    if re.search(r"command|endpoint|url|provider", name):
        return ReviewError(cause, "Choose the model and endpoint with `git config ab-review.model` and `.api-base`.")
    if isinstance(value, dict):
        return ReviewError(f"{POLICY_FILE} has a table [{key}].", "Remove that line: settings go at the top level.")
    hint = did_you_mean(name, allowed) or did_you_mean(name, PARSERS)
    return ReviewError(f"{POLICY_FILE} has an unknown key `{key}`.", hint.strip() or f"It takes: {', '.join(allowed)}.")
