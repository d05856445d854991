"""Running model-written commands on a snapshot of the project, with the user's own toolchains and dependencies."""

from ab_review.sandbox.availability import Availability, check_sandbox
from ab_review.sandbox.job import Limits
from ab_review.sandbox.runner import Sandbox

__all__ = ["Availability", "Limits", "Sandbox", "check_sandbox"]
