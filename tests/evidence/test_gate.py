import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ab_review.config import GATE_WORDS, Settings
from ab_review.evidence import gate
from ab_review.evidence.findings import merge_duplicates, upheld
from ab_review.records.base import from_data
from ab_review.records.evidence import Evidence
from ab_review.records.replies import Ruling
from ab_review.records.report import EXIT_CODES
from ab_review.records.scales import REACHES, SEVERITIES, STRENGTHS

IDS = ["C1", "C2", "C3"]
STATUSES = ["VERIFIED", "SNIPPET_NOT_FOUND", "FILE_NOT_FOUND", "CONTRADICTED", "WITHDRAWN"]


def evidence(name, status="VERIFIED", strength="strong", proof=None, **more):
    fields = {"id": name, "status": status, "strength": strength, "file": "a.py", "snippet": "x", "found_line": 1}
    if proof:
        fields["proof"] = {"path": "p", "content": "", "command": "p", "status": proof}
    return from_data(fields | {"fingerprint": name} | more, Evidence)


FACTS = st.fixed_dictionaries(
    {"status": st.sampled_from(STATUSES + ["VERIFIED"] * 4), "strength": st.sampled_from(STRENGTHS)},
    optional={"waiver": st.just({"reason": "meant", "in_change": True})},
)
CON = st.tuples(FACTS, FACTS, FACTS).map(lambda rows: [evidence(n, **row) for n, row in zip(IDS, rows, strict=True)])
RULINGS = st.lists(
    st.builds(
        Ruling,
        id=st.sampled_from([*IDS, "P1"]),
        upheld=st.booleans(),
        severity=st.sampled_from(SEVERITIES),
        reason=st.just("so"),
        duplicate_of=st.sampled_from([*IDS, None, None]),
    ),
    max_size=6,
)


def findings(con, rulings):
    return merge_duplicates(upheld(con, rulings), rulings)


def status(con, rulings, fail_on, complete=True):
    return gate.decide(findings(con, rulings), con, fail_on, complete).status


@given(CON, RULINGS, st.sampled_from(SEVERITIES))
def test_it_blocks_exactly_when_verified_unwaived_evidence_is_upheld_at_the_level(con, rulings, level):
    counts = {item.id for item in con if item.verified and not item.waiver}
    levels = SEVERITIES[: SEVERITIES.index(level) + 1]
    due = any(each.upheld and each.id in counts and each.severity in levels for each in rulings)
    assert (status(con, rulings, [level]) == "blocked") == due


@given(CON, RULINGS, st.sets(st.sampled_from(GATE_WORDS)))
def test_an_incomplete_review_never_passes(con, rulings, fail_on):
    assert EXIT_CODES[status(con, rulings, fail_on, complete=False)] != 0


@given(CON, RULINGS)
def test_merging_duplicates_loses_no_finding_and_counts_none_twice(con, rulings):
    named = [name for each in findings(con, rulings) for name in (each.id, *each.same_as)]
    assert sorted(named) == sorted({each.id for each in rulings if each.upheld} & {i.id for i in con if i.verified})


@pytest.mark.parametrize("state", STATUSES)
@pytest.mark.parametrize("strength", STRENGTHS)
def test_only_strong_evidence_that_failed_is_unverified(state, strength):
    con = [evidence("C1", state, strength)]
    fails = strength == "strong" and state not in ("VERIFIED", "WITHDRAWN")
    assert status(con, [], ["strong-unverified"], complete=False) == ("unverified" if fails else "incomplete")
    assert status(con, [], ["critical"]) == "passed"


def blocked_by(fail_on):
    proofs = ["PROVED", "REFUTED", "INCONCLUSIVE", "NOT_RUN", None]
    return {
        (severity, reach, proof)
        for severity, reach, proof in itertools.product(SEVERITIES, [*REACHES, None], proofs)
        if status([evidence("C1", proof=proof)], [Ruling("C1", True, "so", severity, reach)], fail_on) == "blocked"
    }


def test_proved_and_ordinary_block_just_these():
    assert blocked_by(["proved"]) == {("critical", "ordinary", "PROVED"), ("major", "ordinary", "PROVED")}
    unrefuted = ["PROVED", "INCONCLUSIVE", "NOT_RUN", None]
    assert blocked_by(["ordinary"]) == set(itertools.product(["critical", "major"], ["ordinary"], unrefuted))
    assert blocked_by(Settings().fail_on) - blocked_by(["critical"]) == {("major", "ordinary", "PROVED")}


def test_a_duplicate_lends_its_proof():
    con = [evidence("C1"), evidence("C2", proof="PROVED")]
    rulings = [Ruling("C1", True, "so", "major", "ordinary"), Ruling("C2", True, "so", "major", duplicate_of="C1")]
    assert status(con, rulings, ["proved"]) == "blocked"
