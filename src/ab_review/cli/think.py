"""`git ab-review think`."""

from typing import Any

import click

from ab_review.cli.options import call_options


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
@click.option("--resume", metavar="ID", help="Go on with a debate, or print its report if it is over.")
@click.option("--skip", metavar="ID", help="End a debate, recording that you skipped it.")
@click.option("--accept", metavar="ID", help="Record a debate's recommendation as your decision.")
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), help="Default: text.")
@call_options
def command(
    words: tuple[str, ...], files: tuple[str, ...], constraints: tuple[str, ...], web: bool, insist: bool, **flags: Any
) -> int:
    """Two models analyse a technical question alone, then challenge each other with checked evidence.

    QUESTION may be - to read it from stdin. Ctrl-C stops, and --resume goes on without repeating a call.
    Consensus and stalemate both exit 0.
    """
    from ab_review.api.debates import Background, OpenDebate
    from ab_review.cli import debating
    from ab_review.cli.progress import terminal_caller
    from ab_review.errors import ReviewError
    from ab_review.think.framing import WrongCommand, refuse_obvious_review

    actions = {name: value for name in ("resume", "skip", "accept") if (value := flags.pop(name)) is not None}
    given = [f"--{name}" for name in actions]
    if words:
        given.insert(0, "a question")
    if len(given) > 1:
        raise ReviewError(f"{' and '.join(given)} do not go together.", "Give one.")
    background = Background(files, constraints, web)

    if actions:
        [(action, wanted)] = actions.items()
        with terminal_caller() as caller:
            opened = OpenDebate.reopen(None, wanted, flags, caller)
        with opened:
            if action == "skip":
                opened.stored.skip()
            elif action == "accept":
                opened.stored.accept()
            else:
                with terminal_caller() as caller:
                    goes_on = opened.prepare_resume(background, flags, caller)
                if goes_on:
                    debating.hold(opened, insist)
            debating.print_report(opened)
        return 0

    question = debating.read_request(words)
    if not insist:
        try:
            refuse_obvious_review(question)
        except WrongCommand as error:
            debating.confirm_debate(error)
            insist = True
    with terminal_caller() as caller:
        opened = OpenDebate.create(None, question, background, flags, caller)
    with opened:
        debating.hold(opened, insist)
        debating.print_report(opened)
    return 0
