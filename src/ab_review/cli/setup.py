"""What a command needs before it can ask a model: its settings, a session and a way to choose seats."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from ab_review import config
from ab_review.cli.progress import Display
from ab_review.cli.streams import complain, interactive
from ab_review.git.capture import read_policy_side
from ab_review.git.repo import Repo, config_entries
from ab_review.models.choose import Chooser
from ab_review.models.session import Session
from ab_review.store import Cache


def load_settings(repo: Repo | None, flags: Mapping[str, Any], policy: str | None = None) -> config.Settings:
    """`policy` is the commit whose `.ab-review.toml` applies, or None for the working tree's."""
    data = read_policy_side(repo, policy, [config.POLICY_FILE]).get(config.POLICY_FILE) if repo else None
    settings = config.load(flags, os.environ, repo.config if repo else _user_git_config(), data)
    for warning in settings.warnings:
        complain(warning)
    return settings


def _user_git_config() -> list[tuple[str, str]]:
    """Outside a repository, the global and system files still apply."""
    try:
        listing = subprocess.run(["git", "config", "--null", "--get-regexp", r"^ab-review\."], capture_output=True)
    except FileNotFoundError:
        return []
    return config_entries(os.fsdecode(listing.stdout))


@contextmanager
def talking(settings: config.Settings, cache: Cache | None, in_hook: bool = False) -> Iterator[tuple[Session, Chooser]]:
    """Progress is shown on stderr until the block ends."""
    with Display() as display, Session(settings, cache, display, in_hook) as session:
        yield session, Chooser(settings, in_hook, display.note, _confirm, session.seconds_left)


def _confirm(question: str) -> bool:
    return interactive() and click.confirm(question, err=True)
