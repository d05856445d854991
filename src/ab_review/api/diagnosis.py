"""What `doctor` finds out about the models: who would sit where, and whether each answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ab_review import schema
from ab_review.api.setup import Caller, open_session
from ab_review.config import Settings
from ab_review.models import catalog, live_check
from ab_review.models.backend import Seat
from ab_review.models.choose import Chooser
from ab_review.models.live_check import LiveResult
from ab_review.models.tally import unknown_price
from ab_review.records.base import Record


class Seating(Record, frozen=True):
    destinations: dict[Seat, str]
    remarks: list[str]


class SeatTrial(Record, frozen=True):
    results: list[LiveResult]
    notices: list[str]  # what a seat turned out not to take

    @property
    def exit_code(self) -> int:
        return min((result.error.exit_code for result in self.results if result.error), default=0)


def seating(settings: Settings) -> Seating:
    """The seats of a direct review. Raises `NoModel`."""
    remarks: list[str] = []
    seats = Chooser(settings, note=remarks.append).review_seats()
    if not settings.model and not (settings.pro_model and settings.con_model and settings.judge_model):
        remarks.append("Hooks review nothing until a model is named: git config --global ab-review.model auto")
    for model in dict.fromkeys(seat.model for seat in seats if seat.kind == "api"):
        if catalog.price(model) is None:
            remarks.append(f"{unknown_price(model, settings.max_cost)} A price that its server states is used instead.")
    return Seating({seat: catalog.destination(seat, settings.api_base) for seat in seats}, remarks)


def try_seats(settings: Settings, seats: Sequence[Seat], caller: Caller) -> SeatTrial:
    """No code is sent, and nothing is read from the cache or written to it."""
    with open_session(replace(settings, repairs=live_check.REPAIRS), None, caller) as (session, _):
        results = session.together([partial(live_check.check, session, seat, _schema_of(seat)) for seat in seats])
        return SeatTrial(results, session.notices)


def _schema_of(seat: Seat) -> schema.Schema:
    if seat.role == "Judge":
        return schema.load("judge")
    return schema.load("advocate")
