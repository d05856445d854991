import pytest
from support.changes import files_in
from support.model import Http, advocate, item
from support.project import BUG, BUGGY, SOUND, Project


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
