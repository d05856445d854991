"""What `eval` prints."""

from collections.abc import Callable
from typing import Any

from ab_review.render.review.wording import cost, count
from ab_review.render.safe import inert, one_line

_RATES = {
    "bugs_caught": "Bugs caught at the right lines",
    "bugs_blocked": "Bugs blocked",
    "clean_blocked": "Clean changes blocked",
    "clean_with_finding": "Clean changes with a finding",
    "quotes_failed": "Quotes that failed",
}
_METHODS = {"pipeline": "Pro, Con and judge", "single_pass": "Single pass"}


def render(result: dict[str, Any]) -> str:
    table = [["", *_METHODS.values()]]
    table += [[title, *(_rate(result[method][name]) for method in _METHODS)] for name, title in _RATES.items()]
    table.append(["Cost of a review", *(_mean(result[method]["cost_usd"], cost) for method in _METHODS)])
    table.append(["Time of a review", *(_mean(result[method]["seconds"], "{:.1f}s".format) for method in _METHODS)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    rows = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    models = ", ".join(f"{seat} {model}" for seat, model in result["models"].items())
    rows += ["", f"Models: {models}. The single pass is Con's model. Gate: fail-on {','.join(result['fail_on'])}."]
    rows.append("In brackets: 95% confidence intervals. `--format json` has each case.")
    if result["unfinished"]:
        causes = dict.fromkeys(case[method].get("error") for case in result["cases"] for method in _METHODS)
        rows.append(
            f"INCOMPLETE: {count(result['unfinished'], 'review')} left unfinished and uncounted. Run again to resume."
        )
        rows += [f"  {one_line(cause)}" for cause in causes if cause]
    return inert("\n".join(rows) + "\n")


def _rate(figure: dict[str, Any]) -> str:
    if figure["rate"] is None:
        return "none to count"
    low, high = figure["interval"]
    return f"{figure['count']}/{figure['of']} = {figure['rate']:.0%} ({low:.0%} to {high:.0%})"


def _mean(figure: dict[str, Any], show: Callable[[float], str]) -> str:
    if figure["mean"] is None:
        return "unknown"
    return show(figure["mean"]) + (f" ({' to '.join(map(show, figure['interval']))})" if figure["interval"] else "")
