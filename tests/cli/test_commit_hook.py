import shutil

import pytest
from support.changes import clone, files_in
from support.model import Http, advocate, item
from support.project import BUG, BUGGY, SOUND, Project

from ab_review.models import INSIDE_SEAT


@pytest.mark.parametrize("snippet", [BUG, "os.system(user_input)"], ids=["upheld", "unverified"])
@pytest.mark.parametrize("how", [["-a"], ["pay.py"]], ids=["all", "path"])
def test_the_plain_hook_stops_a_real_commit(project, model, warm, snippet, how):
    before = project.commit({"pay.py": SOUND})
    project.run("install")
    project.write({"pay.py": BUGGY})
    model.script(con=advocate(item(snippet)))
    result = project.spawn("git", "commit", "-m", "x", *how)
    assert result.code == 1 and ("BLOCKED" if snippet == BUG else "UNVERIFIED") in result.err
    assert project.git("rev-parse", "HEAD") == before


def test_a_teammate_with_no_model_can_commit_and_is_told(staged):
    staged.run("install")
    result = staged.spawn("git", "commit", "-m", "x")
    assert result.code == 0 and "NOT REVIEWED" in result.err and "ab-review.model" in result.err


def reviewed(project):
    return files_in(project.run("show", "--format", "json").json)


def test_commit_path_and_amend_are_reviewed_for_what_they_add(staged, model, warm):
    staged.commit({"other.py": "other = 1\n"})
    staged.run("install")
    staged.stage({"pay.py": SOUND})
    staged.write({"other.py": "other = 2\n"})
    staged.git("commit", "-m", "x", "other.py")
    assert reviewed(staged) == ["other.py"]
    staged.git("commit", "--amend", "--no-edit")
    assert reviewed(staged) == ["pay.py"]
    assert "nothing to review" in staged.spawn("git", "commit", "--amend", "-m", "reworded").err


@pytest.mark.parametrize("linked", [False, True])
def test_a_hook_that_first_changes_folder_sees_the_same_commit_and_policy(project, model, warm, linked):
    project.commit({"pay.py": SOUND, "web/app.js": "app\n", ".ab-review.toml": 'fail-on = ["nit"]\n'})
    project.write({".git/hooks/pre-commit": "#!/bin/sh\ncd web && git ab-review hook pre-commit\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    if linked:
        project.git("worktree", "add", "-q", "../linked")
        project = Project(project.root.with_name("linked"))
    project.stage({"pay.py": BUGGY})
    project.git("commit", "-m", "x")
    report = project.run("show", "--format", "json").json
    assert (files_in(report), report["gate"]["fail_on"]) == (["pay.py"], ["nit"])


@pytest.mark.parametrize(("on_error", "code"), [("", 0), ("block", 3)])
def test_on_error_decides_what_an_outage_does_to_a_commit(staged, model, warm, on_error, code):
    model.script(con="not JSON")
    result = staged.run("hook", "pre-commit", AB_REVIEW_ON_ERROR=on_error)
    assert result.code == code and "NOT REVIEWED" in result.err


def test_a_rejected_key_lets_the_commit_through_but_bad_settings_do_not(staged, model, warm):
    model.script(pro=Http(401), con=Http(401))
    result = staged.run("hook", "pre-commit")
    assert result.code == 0 and "NOT REVIEWED" in result.err
    assert staged.run("hook", "pre-commit", "--fail-on", "critcal").code == 2


@pytest.mark.parametrize("hook", ["pre-commit", "pre-push"])
def test_skip_says_so_even_with_bad_settings_and_inside_a_seat_nothing_happens(staged, model, hook):
    staged.write({".ab-review.toml": "not toml"})
    skipped = staged.run("hook", hook, stdin="nonsense", AB_REVIEW_SKIP="1", AB_REVIEW_FAIL_ON="critcal")
    assert skipped.code == 0 and "AB_REVIEW_SKIP" in skipped.err and "NOT REVIEWED" in skipped.err
    inside = staged.run("hook", hook, stdin="nonsense", **{INSIDE_SEAT: "1"})
    assert (inside.code, inside.out, inside.err) == (0, "", "") and not model.calls
    assert staged.run("hook", hook, stdin="nonsense", AB_REVIEW_SKIP="0").code == 2


def test_skip_leaves_other_hooks_running(staged):
    staged.write({".git/hooks/pre-commit": "#!/bin/sh\necho theirs ran >&2\n"})
    (staged.root / ".git/hooks/pre-commit").chmod(0o755)
    staged.run("install")
    result = staged.spawn("git", "commit", "-m", "x", AB_REVIEW_SKIP="1")
    assert result.code == 0 and "theirs ran" in result.err and "skipped by" in result.err


def test_one_refs_pass_is_not_the_output_of_a_push_whose_other_ref_has_no_report(project, model, warm):
    project.commit({"pay.py": SOUND})
    mine, lines = clone(project, "mine"), ""
    for name, files in (("good", {"one.py": "one = 1\n"}), ("refused", {"pay.py": BUGGY})):
        mine.git("switch", "-qc", name, "origin/main")
        lines += f"refs/heads/{name} {mine.commit(files)} refs/heads/{name} {'0' * 40}\n"
    model.script(con=lambda call: Http(401) if BUG in call.text else advocate())
    mine.write({"r.json": '{"status": "passed"}'})
    result = mine.run("hook", "pre-push", "origin", "--output", "r.json", stdin=lines)
    assert result.code == 2 and "PASSED" in result.out and not (mine.root / "r.json").exists()


def test_the_timeout_bounds_git_too(staged, sealed_path):
    slow = f'#!/bin/sh\ncase "$*" in *write-tree*) exec sleep 600 ;; esac\nexec {shutil.which("git")} "$@"\n'
    staged.write({"bin/git": slow})
    (staged.root / "bin/git").chmod(0o755)
    result = staged.run("hook", "pre-commit", "--timeout", "0.1", PATH=f"{staged.root / 'bin'}:{sealed_path}")
    assert result.code == 0 and "NOT REVIEWED. git did not finish" in result.err
