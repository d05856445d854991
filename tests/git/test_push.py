"""The push gate. A recording hook takes down what git really sends, and the command gets that in this process."""

import json

import pytest
from support.changes import clone, files_in
from support.model import Http, advocate, item, judge_all
from support.project import BUG, BUGGY, SOUND


@pytest.fixture
def mine(project):
    """A clone of a remote whose main has one commit."""
    project.commit({"pay.py": SOUND})
    project.git("config", "receive.denyCurrentBranch", "updateInstead")
    return clone(project, "mine")


def gate(mine, *push, options=(), **env):
    recorder = mine.root / ".git/hooks/pre-push"
    recorder.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > .git/arguments\ncat > .git/refs-sent\n')
    recorder.chmod(0o755)
    mine.git("push", "--dry-run", *push)
    arguments, refs = ((mine.root / ".git" / name).read_text() for name in ("arguments", "refs-sent"))
    return mine.run("hook", "pre-push", *options, "--", *arguments.splitlines(), stdin=refs, **env)


def planned(mine, *push):
    """The files of each review that the push would get."""
    result, decoder, plans = gate(mine, *push, options=["--dry-run", "--format=json"]), json.JSONDecoder(), []
    assert result.code == 0, result.err
    rest = result.out
    while rest := rest.lstrip():
        plan, end = decoder.raw_decode(rest)
        plans.append(files_in(plan))
        rest = rest[end:]
    return plans


def branch(mine, name, files, start="origin/main"):
    mine.git("switch", "-q", "--no-track", "-c", name, start)
    mine.commit(files)


def test_a_new_branch_and_then_only_what_is_new_on_it(mine):
    branch(mine, "feature", {"one.py": "1\n"})
    mine.commit({"two.py": "2\n"})
    assert planned(mine, "origin", "feature") == [["one.py", "two.py"]]
    assert planned(mine, "origin", "HEAD~1:refs/heads/feature") == [["one.py"]]
    mine.git("push", "origin", "feature")
    mine.commit({"three.py": "3\n"})
    assert planned(mine, "origin", "HEAD") == [["three.py"]]


def test_several_refs_none_of_them_checked_out(mine):
    branch(mine, "one", {"one.py": "1\n"})
    mine.git("tag", "same-as-one")
    branch(mine, "two", {"two.py": "2\n"})
    branch(mine, "unpushed", {"unpushed.py": "u\n"})
    assert sorted(planned(mine, "origin", "one", "two", "same-as-one")) == [["one.py"], ["two.py"]]


@pytest.mark.parametrize(("how", "expected"), [("rebase", ["one.py", "two.py"]), ("merge", ["two.py"])])
def test_upstreams_work_is_not_the_authors(mine, project, how, expected):
    branch(mine, "feature", {"one.py": "1\n"})
    mine.git("push", "origin", "feature")
    project.commit({"upstream.py": "u\n"})
    mine.git("fetch", "-q")
    mine.commit({"two.py": "2\n"})
    mine.git(how, "-q", "origin/main")
    assert planned(mine, "--force", "origin", "feature") == [expected]


def test_a_force_push_over_commits_that_we_never_fetched(mine, project):
    project.commit({"unseen.py": "u\n"})
    mine.commit({"one.py": "1\n"})
    assert planned(mine, "--force", "origin", "main") == [["one.py"]]


def test_an_annotated_tag_on_new_commits(mine):
    mine.commit({"one.py": "1\n"})
    mine.git("tag", "-am", "one", "v1")
    assert planned(mine, "origin", "v1") == [["one.py"]]


def test_a_root_commit(mine):
    mine.git("switch", "-q", "--orphan", "pages")
    mine.commit({"index.html": "<p>\n"})
    assert planned(mine, "origin", "pages") == [["index.html"]]


def test_a_url_or_a_new_fork_gets_only_our_own_work(mine, project):
    branch(mine, "feature", {"one.py": "1\n"})
    mine.git("init", "-q", "--bare", "../fork.git")
    mine.git("remote", "add", "fork", "../fork.git")
    assert planned(mine, "fork", "feature") == planned(mine, str(project.root), "feature") == [["one.py"]]


def test_the_end_of_a_shallow_clone_is_no_root_commit(project):
    project.commit({"old.py": "o\n"})
    project.commit({"pay.py": SOUND})
    project.git("tag", "v1")
    shallow = clone(project, "shallow", "--depth=1", "--branch=v1")
    branch(shallow, "fix", {"one.py": "1\n"}, "HEAD")
    assert planned(shallow, "origin", "fix") == [["one.py"]]


@pytest.mark.parametrize("refspec", [":old", "main", "main:refs/heads/copy", "on-old-commit", "on-a-blob"])
def test_a_push_that_adds_no_commit_needs_no_model(mine, refspec):
    mine.git("push", "origin", "main:old")
    mine.git("tag", "on-old-commit")
    mine.git("tag", "on-a-blob", "HEAD:pay.py")
    result = gate(mine, "origin", refspec)
    assert result.code == 0 and "nothing to review" in result.err


@pytest.mark.parametrize("by_url", [False, True])
def test_one_push_cannot_loosen_the_rules_for_the_next(mine, project, model, by_url):
    loose = {".ab-review.toml": 'fail-on = ["never"]\n', ".gitattributes": "*.py linguist-generated\n"}
    branch(mine, "feature", loose)
    mine.git("push", "origin", "feature")
    mine.commit({"pay.py": BUGGY})
    model.script(con=advocate(item(BUG)))
    assert gate(mine, str(project.root) if by_url else "origin", "feature").code == 1


def test_the_worst_ref_decides_and_is_the_one_to_dismiss(mine, model):
    branch(mine, "a-bad", {"pay.py": BUGGY})
    branch(mine, "b-good", {"one.py": "1\n"})
    model.script(con=lambda call: advocate(*[item(BUG)] * (BUG in call.text)))
    result = gate(mine, "origin", "a-bad", "b-good", options=["--output", "../push.json"])
    assert result.code == 1 and result.out.index("BLOCKED") < result.out.index("PASSED")
    assert json.loads((mine.root / "../push.json").read_text())["status"] == "blocked"
    assert mine.run("dismiss", "C1", "--reason", "meant").code == 0


def test_a_push_that_could_not_be_reviewed_is_stopped_unless_on_error_is_warn(mine, model):
    mine.commit({"pay.py": BUGGY})
    model.script(con=Http(401))
    stopped, warned = gate(mine, "origin", "main"), gate(mine, "origin", "main", AB_REVIEW_ON_ERROR="warn")
    assert (stopped.code, warned.code) == (2, 0) and "--no-verify" in stopped.err and "NOT REVIEWED" in warned.err


def test_input_that_is_not_gits_is_exit_2(mine):
    assert mine.run("hook", "pre-push", "origin", stdin="nonsense\n").code == 2


def test_the_plain_hook_stops_a_real_push_and_lets_the_fix_through(mine, project, model, warm):
    mine.run("install", "--hook", "pre-push")
    mine.commit({"pay.py": BUGGY})
    model.script(con=lambda call: advocate(*[item(BUG)] * (BUG in call.text)))
    result = mine.spawn("git", "push")
    assert result.code == 1 and "BLOCKED" in result.out and (project.root / "pay.py").read_text() == SOUND
    fixed = mine.commit({"pay.py": SOUND + "# checked\n"})
    model.script(judge=judge_all(upheld=False))  # the open finding is mended
    assert mine.spawn("git", "push").code == 0 and project.git("rev-parse", "main") == fixed
