"""What costs no second call, and what must."""

import pytest
from support.model import Http, Says, advocate, item, judge_all
from support.project import BUG, BUGGY, SOUND, Project


def test_staging_committing_rewording_and_pushing_pay_once(project, model, warm, tmp_path):
    project.commit({"pay.py": SOUND, "AGENTS.md": "Never divide money.\n", "shop.py": "total = refund(order, 1)\n"})
    project.git("remote", "add", "origin", str(Project.create(tmp_path / "remote", "--bare").root))
    project.git("push", "-q", "origin", "main")
    project.run("install")
    project.stage({"pay.py": BUGGY})
    project.review(code=0)
    for command in (
        ["commit", "-m", "first words"],
        ["commit", "--amend", "-m", "other words"],
        ["push", "origin", "main"],
    ):
        result = project.spawn("git", *command)
        assert result.code == 0 and "NOT REVIEWED" not in result.err
    assert "PASSED" in result.out + result.err
    assert project.review("--commit", code=0)["usage"]["cached_calls"] == 2
    assert len(model.calls) == 2


def test_a_new_policy_or_a_waiver_changes_the_verdict_without_a_call(staged, model):
    model.script(con=advocate(item(BUG)), judge=judge_all(severity="major"))
    staged.review(code=0)
    staged.review("--fail-on", "major", code=1)
    staged.stage({".ab-review.toml": 'fail-on = ["major"]\n'})
    staged.review("--", "pay.py", code=1)
    staged.git("rm", "-q", "--cached", ".ab-review.toml")
    staged.review(code=1)
    assert staged.run("dismiss", "C1", "--reason", "meant").code == 0
    staged.git("add", ".ab-review-waivers.toml")
    staged.review(code=0)
    assert len(model.calls) == 3


@pytest.mark.parametrize(
    ("options", "calls"),
    [(["--no-cache"], 2), (["--effort", "high"], 2), (["--pro-model", "openai/other"], 1), (["--jobs", "2"], 0)],
)
def test_only_what_reaches_a_model_asks_it_again(staged, model, options, calls):
    staged.review(code=0)
    assert staged.review(*options, code=0)["usage"]["calls"] == calls


def test_an_answer_lasts_only_while_its_tools_return_the_same(staged, model):
    staged.commit({"pay.py": SOUND, "limits.txt": "ten\n"})
    staged.stage({"pay.py": BUGGY})
    reads = Says(tools=(("read_file", {"path": "limits.txt"}),))
    model.script(con=lambda call: advocate() if call.body["messages"][-1]["role"] == "tool" else reads)
    assert staged.review(code=0)["usage"]["calls"] == 3
    assert staged.review(code=0)["usage"]["calls"] == 0
    staged.commit({"pay.py": SOUND, "limits.txt": "twenty\n"})
    staged.stage({"pay.py": BUGGY})
    assert staged.review(code=0)["usage"]["calls"] == 1
    assert "twenty" in model.calls[-1].text


@pytest.mark.parametrize(
    ("failure", "code"), [(Http(400), 3), ("no JSON here", 3), (advocate(item("os.system(user_input)")), 1)]
)
def test_a_failure_is_not_kept_but_the_other_side_is(staged, model, failure, code):
    model.script(con=failure)
    staged.review(code=code)
    model.script(con=advocate())
    staged.review(code=0)
    assert len(model.to("pro")) == 1


def test_a_dry_run_counts_each_seat_that_is_still_to_pay(staged, model):
    def due():
        return staged.run("--staged", "--dry-run", "--format", "json").json["estimate"]["calls"]

    reads = Says(tools=(("read_file", {"path": "pay.py"}),))
    model.script(pro=Http(400), con=[reads, advocate(item(BUG))], judge=Http(400))
    assert due() == 3
    staged.review(code=3)
    assert due() == 2
    model.script(pro=advocate())
    staged.review(code=3)
    assert due() == 1
    model.script(judge=judge_all())
    assert staged.review(code=1)["usage"]["calls"] == 1
    assert due() == 0


def test_every_seat_gets_the_same_prefix(staged, model):
    model.script(con=advocate(item(BUG)))
    staged.review(code=1)
    assert len({call.text[: call.text.index(BUG)] for call in model.calls}) == 1


def test_the_light_paths_import_nothing_heavy(staged, model):
    model.script(con=advocate(item(BUG)), judge=judge_all(severity="minor"))
    staged.review("--output", "report.json", code=0)
    for args in (
        ["-h"],
        ["--staged"],
        ["--staged", "--dry-run"],
        ["--range", "HEAD..HEAD"],
        ["show"],
        ["verify", "report.json"],
    ):
        result = staged.spawn("git-ab-review", *args, PYTHONPROFILEIMPORTTIME="1")
        imported = {line.rpartition(" ")[2] for line in result.err.splitlines()}
        assert result.code == 0 and "click" in imported
        assert "litellm" not in imported, args
        assert "jsonschema" not in imported or args[0] not in ("-h", "--range"), args
