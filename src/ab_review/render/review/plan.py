"""What `--dry-run` prints."""

from typing import Any, TextIO

from ab_review.render.review import wording
from ab_review.render.review.terminal import Page


def render(plan: dict[str, Any], stream: TextIO | None = None) -> str:
    page, estimate = Page(stream), plan["estimate"]
    page.line(("DRY RUN", "bold blue"), f": nothing was sent or reviewed. Compared {plan['scope']['description']}.")
    for number, part in enumerate(plan["parts"], 1):
        page.field(f"Part {number} ({wording.count(part['lines'], 'changed line')})", ", ".join(part["files"]))
    for heading, paths in wording.left_out(plan):
        page.field(heading, ", ".join(paths))
    if not plan["parts"]:
        page.line("There is nothing to review.")
        return page.finish()
    page.field("Models", ", ".join(f"{seat} {model}" for seat, model in plan["models"].items()))
    page.field("The code goes to", ", ".join(plan["destinations"]))
    tokens = f"{estimate['input_tokens']:,} tokens in, {estimate['output_tokens']:,} out"
    page.field(
        "Estimate", f"{wording.count(estimate['calls'], 'call')} · {tokens} · {wording.cost(estimate['cost_usd'])}"
    )
    if (estimate["cost_usd"] or 0) > plan["max_cost"]:
        page.line((f"That is over the max-cost limit of ${plan['max_cost']:g}, so a real run would stop.", "yellow"))
    page.line(("Cached answers are not counted. Tool turns, repairs and long reasoning come on top.", "dim"))
    return page.finish()
