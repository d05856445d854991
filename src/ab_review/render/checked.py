"""What `verify` prints. Plain text, since there may be ten thousand items."""

from collections.abc import Sequence

from ab_review.evidence import gate
from ab_review.evidence.check import VERIFIED, Item
from ab_review.render.review.wording import count, place
from ab_review.render.safe import inert, one_line, visible


def render(evidence: Sequence[Item]) -> str:
    rows = []
    for number, item in enumerate(evidence, 1):
        name = " ".join(str(each) for each in (item.get("side"), item.get("id", f"#{number}")) if each)
        reason = f": {item['reason']}" if "reason" in item else ""
        rows.append(item["status"].ljust(18) + one_line(f"{name} ({item['strength']}) {place(item)}{reason}"))
        if lines := item.get("nearest"):
            rows.append("    the nearest real lines:" if "contradicted_at" not in item else "    it is here:")
        for line in lines or item.get("lines", []):
            rows.append(f"    {line['number']:>5} {'-' if line['removed'] else '|'} {visible(line['text'])}")
    verified, strong = sum(item["status"] == VERIFIED for item in evidence), sum(map(gate.strong_unverified, evidence))
    rows.append(
        f"{verified:,} of {count(len(evidence), 'quote')} verified"
        + f"; {count(strong, 'strong one')} failed" * bool(strong)
    )
    return inert("\n".join(rows) + "\n")
