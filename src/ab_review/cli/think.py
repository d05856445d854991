"""`git ab-review think`."""

from typing import Any

import click

from ab_review.cli.options import call_options, language_option
from ab_review.errors import ReviewError


@click.command()
@click.argument("words", nargs=-1, metavar="QUESTION")
@click.option("--file", "files", multiple=True, type=click.Path(), help="A file or folder that matters. Repeatable.")
@click.option("--constraint", "constraints", multiple=True, metavar="TEXT", help="A limit on the answer. Repeatable.")
@click.option("--reviewer", multiple=True, metavar="MODEL", help="Give it twice: side A, then side B.")
@click.option("--rounds", metavar="N", help="At most this many, the analysis included. Default: 5.")
@click.option("--web", is_flag=True, help="Let the sides use their provider's or CLI's web search.")
@click.option("--insist", is_flag=True, help="Debate it even if it reads like a request for a review.")
@click.option(
    "--output-dir", type=click.Path(), metavar="DIR", help="Where its folder goes. Default: in the git directory."
)
@click.option("--resume", metavar="ID", help="Go on with a debate. Words after it answer its open questions.")
@click.option("--skip", metavar="ID", help="End a debate, recording that you skipped it.")
@click.option("--accept", metavar="ID", help="Record a debate's recommendation as your decision.")
@click.option(
    "--side",
    type=click.Choice(["A", "B"], case_sensitive=False),
    metavar="A|B",
    help="With --accept: the side that you take.",
)
@click.option("--list", "listing", is_flag=True, help="List this repository's debates.")
@language_option
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), help="Default: text.")
@call_options
def command(
    words: tuple[str, ...], files: tuple[str, ...], constraints: tuple[str, ...], web: bool, insist: bool, **flags: Any
) -> int:
    """Two models analyse a technical question alone, then challenge each other with checked evidence.

    QUESTION may be - to read it from stdin. Ctrl-C stops, and --resume goes on without repeating a call.
    Consensus and stalemate both exit 0. After either, --resume ID with an answer or a --constraint opens it again.
    """
    from ab_review.api.debates import DebateInput
    from ab_review.cli import debating

    resume, skip, accept = flags.pop("resume"), flags.pop("skip"), flags.pop("accept")
    side, listing = flags.pop("side"), flags.pop("listing")
    actions = {
        "a question": bool(words) and resume is None,
        "--resume": resume is not None,
        "--skip": skip is not None,
        "--accept": accept is not None,
        "--list": listing,
    }
    given = [name for name, is_given in actions.items() if is_given]
    if len(given) > 1:
        raise ReviewError(f"{' and '.join(given)} do not go together.", "Give one.")
    if side and accept is None:
        raise ReviewError("--side is for --accept.", f"For example: git ab-review think --accept ID --side {side}")

    if listing:
        debating.print_list(flags)
    elif skip is not None:
        debating.skip(skip, flags)
    elif accept is not None:
        debating.accept(accept, side, flags)
    elif resume is not None:
        debating.resume(resume, DebateInput(files, constraints, web, debating.read_answer(words)), flags, insist)
    else:
        debating.begin(debating.read_request(words), DebateInput(files, constraints, web), flags, insist)
    return 0
