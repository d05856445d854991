"""What a review will send, and about what it will cost."""

from collections.abc import Sequence

from ab_review.briefing.brief import Brief
from ab_review.models import catalog
from ab_review.models.backend import Seat
from ab_review.records.plan import Estimate
from ab_review.review.part_review import PartReviewer

# In tokens: a typical reply, and the task, tools and schema that go with each request.
_REPLY, _OVERHEAD = 700, 1400


def estimate(reviewer: PartReviewer, briefs: Sequence[Brief], use_cache: bool = True) -> Estimate:
    """What is still to pay: answers in the cache are free."""
    turns: list[tuple[Seat, float]] = []
    pro, _, judge = reviewer.seats
    for brief in briefs:
        for seat in reviewer.unanswered(brief) if use_cache else reviewer.seats:
            text = brief.short_text if seat is pro else brief.text
            tokens = len(text) / catalog.CHARACTERS_PER_TOKEN + _OVERHEAD
            if seat is judge:
                tokens += _REPLY
            turns.append((seat, tokens))
    costs = [catalog.cost(seat.model, tokens, _REPLY) for seat, tokens in turns]
    known = sum(filter(None, costs), 0.0)
    return Estimate(
        calls=len(turns),
        input_tokens=round(sum(tokens for _, tokens in turns)),
        output_tokens=_REPLY * len(turns),
        cost_usd=None if None in costs else known,
        known_cost_usd=known,
    )
