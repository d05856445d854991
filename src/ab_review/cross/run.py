"""One whole cross-review: the turns, the note after each, and the link in the daily note."""

import os
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ab_review.briefing.parts import too_large
from ab_review.config import Settings
from ab_review.cross import note
from ab_review.cross.daily import link_review
from ab_review.cross.note_file import NoteFile, find_note
from ab_review.cross.record import MOST_ROUNDS, Record, Turn, replay
from ab_review.cross.result import Result, describe_record, describe_subject
from ab_review.cross.turns import Reviewers
from ab_review.errors import Incomplete, ReviewError
from ab_review.files import user_path
from ab_review.forge.scope import Target
from ab_review.git.capture import capture
from ab_review.git.change import Comparison
from ab_review.models.backend import Seat
from ab_review.models.session import Session
from ab_review.store import content_key

EXIT_CODES = {"complete": 0, "nothing": 0, "blocked": 1, "incomplete": 3}


def cross_review(target: Target, session: Session, choose: Callable[[], tuple[Seat, Seat]], folder: Path) -> Result:
    """`folder` takes the note when no vault is set. `choose` is called only once there is something to review.

    An outage or a limit is in the result. Bad input and a missing model raise `ReviewError`.
    """
    settings = session.settings
    vault, limit = _checked_settings(settings, folder)
    comparison = _without_notes(target, vault or folder.absolute())
    change = capture(target.repo, comparison, settings)
    places: Result = {"note": None, "daily_note": None}
    if (refusal := too_large(change.reviewable, settings.max_lines)) or not change.reviewable:
        result = describe_record(describe_subject(change, target.pull, ()), Record(limit), (), refusal)
    else:
        file = _note_file(target, vault or folder.absolute())
        result = _rounds(Reviewers(session, choose(), change, target.pull), file, limit)
        places["note"] = str(file.path)
        if vault and not result["next"]:
            places["daily_note"] = _link(vault, file, result, session)
    return result | places | {"usage": session.usage()}


def _checked_settings(settings: Settings, folder: Path) -> tuple[Path | None, int]:
    """The vault and the number of rounds. A `rounds` that is set for debates too may be higher, and is capped."""
    rounds = settings.rounds or MOST_ROUNDS
    if rounds > MOST_ROUNDS and settings.source("rounds") == "--rounds":
        raise ReviewError(f"--rounds is {rounds}, and a cross-review has {MOST_ROUNDS} at most.", "Give 1, 2 or 3.")
    vault = Path(os.path.normpath(folder.absolute() / user_path(settings.vault))) if settings.vault else None
    if vault and not vault.is_dir():
        raise ReviewError(f"The vault {vault} is not a folder.", f"Create it, or change {settings.source('vault')}.")
    return vault, min(rounds, MOST_ROUNDS)


def _rounds(reviewers: Reviewers, file: NoteFile, limit: int) -> Result:
    session, change, pull = reviewers.session, reviewers.change, reviewers.pull
    settings, subject = session.settings, describe_subject(change, pull, reviewers.seats)
    # The setting is the commit gate's. Only the flag makes a cross-review fail.
    fail_on = settings.fail_on if settings.source("fail-on") == "--fail-on" else ()
    revision, stored = _revision(reviewers), file.state()
    turns: list[Turn] = stored.turns if stored.revision == revision and not settings.no_cache else []
    record = replay(turns, limit)

    def save(error: ReviewError | None = None) -> Result:
        result = describe_record(subject, record, fail_on, error)
        file.write(revision, turns, note.properties(result), note.blocks(result, change, pull, revision))
        return result

    result = save()
    if turns:
        session.progress.note("The note already has this review." if record.over else "Resuming from the note.")
    while coming := result["next"]:
        session.progress.note(f"Round {coming['round']} of at most {limit}: {coming['reviewer']}{_open(record)}")
        try:
            turns.append(reviewers.take_turn(record))
        except ReviewError as error:
            result = save(error)
            if isinstance(error, Incomplete):
                break
            raise
        record = record.after(turns[-1])
        result = save()
    return result


def _revision(reviewers: Reviewers) -> str:
    """Turns serve again only for the same code, in the same parts, before the same reviewers."""
    comparison = reviewers.change.comparison
    parts = [[(file.path, [hunk.header() for hunk in file.hunks]) for file in part] for part in reviewers.parts]
    models = [seat.model for seat in reviewers.seats]
    return content_key(comparison.old_tree, comparison.new_tree, comparison.selections, parts, models)[:12]


def _open(record: Record) -> str:
    ids = [finding.id for finding in record.open]
    return f" (open: {', '.join(ids) if len(ids) <= 8 else f'{len(ids)} findings'})" if ids else ""


def _note_file(target: Target, vault: Path) -> NoteFile:
    if target.pull:
        address = target.pull.address
        return find_note(vault, address.repository, str(address.number), address.url.lower())
    repo = target.repo
    home = repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir
    name, branch = home.name.removesuffix(".git"), repo.branch() or "detached"
    return find_note(vault, name, branch, f"{name} {branch}")


def _without_notes(target: Target, vault: Path) -> Comparison:
    """Our own untracked notes are no part of the working tree's change, or every turn would alter what is reviewed."""
    repo, comparison, reviews = target.repo, target.comparison, (vault / "reviews").resolve()
    if comparison.kind not in ("unstaged", "lines") or not reviews.is_relative_to(repo.root):
        return comparison
    untracked = repo.run("ls-files", "-z", "--others", "--", str(reviews)).split(b"\0")
    notes = [path for path in untracked if Path(os.fsdecode(path)).match("PR-*.md")]
    if not notes:
        return comparison
    removals = b"".join(b"0 %s\t%s\0" % (b"0" * len(comparison.new_tree), path) for path in notes)
    return replace(comparison, new_tree=repo.edited_tree(comparison.new_tree, removals))


def _link(vault: Path, file: NoteFile, result: Result, session: Session) -> str | None:
    """The review is safe in its note, so trouble here is only worth a warning."""
    try:
        return str(link_review(vault, file.path.stem, result["counts"], datetime.now().astimezone()))
    except (ReviewError, OSError, UnicodeError) as error:
        session.progress.note(f"The daily note was not updated: {error}")
        return None
