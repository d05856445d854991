import pytest
from support.model import Http, advocate, item, judge_all
from support.project import BUG, BUGGY, CHECKOUT, SOUND

from ab_review.evaluation.figures import rate

PADDING = "\n\n" + "".join(f"unrelated_value_{n} = {n}\n" for n in range(20))


@pytest.fixture
def history(project):
    project.commit({"pay.py": BUGGY + PADDING, "other.py": "x = 1\n"})
    project.commit({"other.py": "# a remark\nx = 1\n"}, "Fix the wording")
    project.commit({"other.py": "x = 2\n"}, "Add a feature")
    giveaways = {"tests/test_pay.py": "def test_GIVEAWAY(): refund(1, 0)\n", "CHANGES.md": "GIVEAWAY\n"}
    project.commit({"pay.py": SOUND + PADDING} | giveaways, "Fix GIVEAWAY crash in refund")
    return project


def reviewer(on_bug, single=()):
    """Con raises `on_bug` when the change adds the bug. The single pass always raises `single`."""

    def answer(call):
        if "only reviewer" in call.text:
            return {"findings": list(single)}
        return advocate(*[on_bug] * (f"+     {BUG}" in call.text))

    return answer


def counts(result, method):
    return {name: (each["count"], each["of"]) for name, each in result[method].items() if "count" in each}


def test_a_fix_is_reviewed_both_ways_by_both_methods_and_gives_nothing_away(history, model):
    wolf = item("invented_code()", line=20, severity="critical")
    model.script(con=reviewer(item(BUG), single=[wolf]))
    before = history.git("for-each-ref"), history.git("count-objects"), history.git("status", "--porcelain")
    result = history.run("eval", "--format", "json")
    assert result.code == 0 and "1 bug and 1 clean" in result.err and "Estimated" in result.err
    assert counts(result.json, "pipeline") | {"bugs_caught": (1, 1), "clean_blocked": (0, 1)} == counts(
        result.json, "pipeline"
    )
    single = counts(result.json, "single_pass")
    assert (single["bugs_caught"], single["clean_blocked"], single["quotes_failed"]) == ((0, 1), (1, 1), (2, 2))
    assert len(model.calls) == 7 and not any("GIVEAWAY" in call.text for call in model.calls)
    assert before == (history.git("for-each-ref"), history.git("count-objects"), history.git("status", "--porcelain"))
    assert "No review is stored" in history.run("log").out


def test_a_finding_elsewhere_in_the_file_is_not_a_catch(history, model):
    model.script(con=reviewer(item("unrelated_value_15 = 15")))
    found = counts(history.run("eval", "--format", "json").json, "pipeline")
    assert (found["bugs_caught"], found["bugs_blocked"]) == ((0, 1), (1, 1))


def test_unfinished_reviews_are_not_counted_and_a_second_run_resumes(history, model):
    model.script(con=reviewer(item(BUG)), judge=Http(400))
    first = history.run("eval")
    assert first.code == 3 and "INCOMPLETE: 1 review" in first.out and "none to count" in first.out
    model.script(judge=judge_all())
    model.calls.clear()
    second = history.run("eval")
    assert second.code == 0 and "1/1 = 100% (21% to 100%)" in second.out
    assert not any("only reviewer" in call.text for call in model.calls)


def test_the_cost_is_checked_before_any_call(history, model):
    priced = [f"--{seat}-model=openai/gpt-4o" for seat in ("pro", "con", "judge")]
    result = history.run("eval", *priced, "--max-cost", "0.0001")
    assert result.code == 3 and "max-cost" in result.err and not model.calls
    assert history.run("eval", "--dry-run").out.startswith("bug") and not model.calls


def test_the_first_cases_file_format_is_read(history, model):
    model.script(con=reviewer(item(BUG)))
    result = history.run("eval", "--cases-file", CHECKOUT / "tests/samples/cases-v1.toml", "--format", "json").json
    assert [case["label"] for case in result["cases"]] == ["bug", "clean"]
    assert counts(result, "pipeline")["bugs_caught"] == (1, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[[case]]\ncommit = "HEAD"\nlabel = "buggy"', "case[0].label"),
        ('[[case]]\ncommit = "nowhere"\nlabel = "bug"', "Unknown revision"),
        ('[[case]]\ncommit = "HEAD"\nlabel = "bug"\npaths = "missing.py"', "nothing to review"),
        ('[[case]]\ncommit = "HEAD"\nlabel = "bug"\nlines = "src/pay.py:4"', "does not change the file"),
        ("[[case", "not valid TOML"),
    ],
)
def test_a_bad_cases_file_names_its_fault(history, model, text, expected):
    history.write({"cases.toml": text})
    result = history.run("eval", "--cases-file", "cases.toml")
    assert result.code == 2 and expected in result.err


def test_a_history_with_no_fix_says_what_to_do(staged, model):
    result = staged.run("eval")
    assert result.code == 2 and "--cases-file" in result.err


def test_wilson_intervals_match_the_published_values():
    assert rate(0, 10).interval == [0.0, 0.278]
    assert rate(8, 10).interval == [0.49, 0.943]
