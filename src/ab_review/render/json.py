"""JSON that is safe to print in a CI log."""

import json

from ab_review.render.safe import BRACKETED_COMMAND


def dump(data: object) -> str:
    """The escape means the same to a JSON reader."""
    return BRACKETED_COMMAND.sub(r"#\\u0023", json.dumps(data, indent=2)) + "\n"
