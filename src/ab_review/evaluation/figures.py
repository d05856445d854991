"""Rates and means with their 95% confidence intervals."""

import math
import random
from collections.abc import Sequence
from statistics import fmean

from ab_review.records.evaluation import METHODS, CaseResult, EvaluationResult, Figures, Mean, Method, Rate

_Z = 1.96
_RESAMPLES = 1000


def rate(count: int, total: int) -> Rate:
    """With Wilson's interval, which stays honest for few cases and at 0 or 100%."""
    if not total:
        return Rate(0, 0)
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    interval = [round(max(centre - margin, 0.0), 3), round(min(centre + margin, 1.0), 3)]
    return Rate(count, total, round(count / total, 3), interval)


def mean(values: Sequence[float | None]) -> Mean:
    """With a bootstrap interval, since costs and times are skewed. One unknown value makes the mean unknown."""
    known = [value for value in values if value is not None]
    if not known or len(known) < len(values):
        return Mean()
    if len(known) == 1:
        return Mean(round(known[0], 6))
    draw = random.Random(0)
    means = sorted(fmean(draw.choices(known, k=len(known))) for _ in range(_RESAMPLES))
    return Mean(round(fmean(known), 6), [round(means[_RESAMPLES // 40], 6), round(means[-_RESAMPLES // 40], 6)])


def summarise(
    cases: list[CaseResult], models: dict[str, str], fail_on: Sequence[str], estimated_cost_usd: float | None
) -> EvaluationResult:
    methods = [method for method in METHODS if any(method in each.outcomes or method in each.errors for each in cases)]
    changed_by_pro = None
    if "pipeline" in methods and "without_pro" in methods:
        changed_by_pro = _changed_by_pro(cases)
    return EvaluationResult(
        models=models,
        fail_on=list(fail_on),
        estimated_cost_usd=estimated_cost_usd,
        figures={method: _figures(cases, method) for method in methods},
        changed_by_pro=changed_by_pro,
        cases=cases,
    )


def _figures(cases: Sequence[CaseResult], method: Method) -> Figures:
    finished = [each for each in cases if method in each.outcomes]
    bugs = [each.outcomes[method] for each in finished if each.case.label == "bug"]
    clean = [each.outcomes[method] for each in finished if each.case.label == "clean"]
    both = bugs + clean
    proofs = [status for each in both for status in each.proofs]
    not_run = proofs.count("NOT_RUN")
    return Figures(
        bugs_caught=rate(sum(each.caught for each in bugs), len(bugs)),
        bugs_blocked=rate(sum(each.blocked for each in bugs), len(bugs)),
        clean_blocked=rate(sum(each.blocked for each in clean), len(clean)),
        clean_with_finding=rate(sum(bool(each.findings) for each in clean), len(clean)),
        quotes_failed=rate(sum(each.failed_quotes for each in both), sum(each.quotes for each in both)),
        proofs_held=rate(proofs.count("PROVED"), len(proofs) - not_run),
        proofs_not_run=rate(not_run, len(proofs)),
        calls=mean([each.calls for each in both]),
        input_tokens=mean([each.input_tokens for each in both]),
        output_tokens=mean([each.output_tokens for each in both]),
        cost_usd=mean([each.cost_usd for each in both]),
        seconds=mean([each.seconds for each in both]),
    )


def _changed_by_pro(cases: Sequence[CaseResult]) -> Rate:
    changed = []
    for each in cases:
        with_pro, without = each.outcomes.get("pipeline"), each.outcomes.get("without_pro")
        if with_pro and without and with_pro.judged:
            changed.append(with_pro.blocked != without.blocked)
    return rate(sum(changed), len(changed))
