import re
import shutil
import sys
import textwrap

import pytest
from support.changes import clone, on_disk
from support.project import CHECKOUT, Project

NO_MODEL = "No model is named"  # what shows that our hook ran


def script(project, name, body):
    project.write({name: f"#!/bin/sh\n{body}\n"})
    (project.root / name).chmod(0o755)


def commit(project, **env):
    return project.spawn(shutil.which("git"), "commit", "-m", "x", **env)


def test_an_existing_hook_keeps_its_say_and_uninstall_restores_it(staged):
    script(staged, ".git/hooks/pre-commit", 'echo theirs ran; exit "$THEIRS"')
    before = on_disk(staged.root / ".git/hooks")
    assert staged.run("install").code == staged.run("install").code == 0
    refused, passed = commit(staged, THEIRS="1"), staged.spawn(".git/hooks/pre-commit", THEIRS="0")
    assert refused.code == 1 and NO_MODEL not in refused.err
    assert passed.code == 0 and passed.out.count("theirs ran") == 1 and NO_MODEL in passed.err
    assert "back in place" in staged.run("uninstall").out
    assert on_disk(staged.root / ".git/hooks") == before
    assert commit(staged, THEIRS="1").err == "theirs ran\n"


@pytest.mark.parametrize("hook", ["pre-commit", "pre-push"])
def test_a_linked_hook_that_goes_by_its_own_name_and_folder_still_works(project, hook):
    project.commit({"a.py": "a = 1\n"})
    mine = clone(project, "mine")
    script(mine, "dispatch", '. "$(dirname "$0")/shared.sh"; echo "$greeting $(basename "$0") $1 $(cat)" >&2')
    mine.write({".git/hooks/shared.sh": "greeting=called"})
    (mine.root / ".git/hooks" / hook).symlink_to("../../dispatch")
    mine.run("install", "--hook", hook)
    mine.stage({"b.py": "b = 1\n"})
    output = commit(mine).err + mine.spawn("git", "push", "origin", "main:new").err
    assert f"called {hook} " + "origin refs/heads/main" * (hook == "pre-push") in output and NO_MODEL in output
    assert list((mine.root / ".git").glob("hooks.*")) == []
    mine.run("uninstall")
    assert str((mine.root / ".git/hooks" / hook).readlink()) == "../../dispatch"


def test_a_hook_that_replaced_ours_is_never_overwritten(staged):
    script(staged, ".git/hooks/pre-commit", "echo first")
    staged.run("install")
    script(staged, ".git/hooks/pre-commit", "echo second")
    before = on_disk(staged.root / ".git/hooks")
    assert "Merge them" in staged.run("install").err
    assert "nothing was changed" in staged.run("uninstall", "--hook", "pre-commit").out
    assert on_disk(staged.root / ".git/hooks") == before


@pytest.mark.parametrize("folder", ["untracked hooks", "~/all-hooks"])
def test_core_hookspath_is_followed(staged, folder):
    staged.git("config", "core.hooksPath", folder)
    (staged.root / "sub").mkdir()
    assert ("every repository" in staged.run("install", cwd="sub").out) == folder.startswith("~")
    assert NO_MODEL in commit(staged).err and not (staged.root / ".git/hooks/pre-commit").exists()


def test_hooks_that_are_turned_off_are_exit_2(staged):
    staged.git("config", "core.hooksPath", "/dev/null")
    result = staged.run("install")
    assert result.code == 2 and "core.hooksPath" in result.err


def test_one_install_serves_every_worktree(staged, tmp_path):
    staged.git("worktree", "add", "-q", "../linked")
    linked = Project(tmp_path / "linked")
    linked.run("install")
    linked.write({"pay.py": "changed = 1\n"})
    assert NO_MODEL in linked.spawn("git", "commit", "-am", "x").err and NO_MODEL in commit(staged).err


@pytest.mark.parametrize(
    ("files", "hooks_path", "expected"),
    [
        ({".husky/pre-commit": "npm test\n"}, ".husky/_", "to .husky/pre-push"),
        ({".husky/pre-commit": "npm test\n"}, None, "to .husky/pre-commit"),
        ({"lefthook.yml": "{}\n"}, None, "use_stdin: true"),
        ({".githooks/pre-commit": "true\n"}, ".githooks", "to .githooks/pre-commit"),
    ],
)
def test_hooks_that_others_own_are_left_alone(project, files, hooks_path, expected):
    project.commit(files)
    if hooks_path:
        project.git("config", "core.hooksPath", hooks_path)
    before = on_disk(project.root)
    result = project.run("install")
    assert expected in result.out and "git ab-review hook pre-push" in result.out
    project.run("uninstall")
    assert on_disk(project.root) == before


def test_uninstall_leaves_a_copy_that_was_committed(project):
    project.git("config", "core.hooksPath", ".githooks")
    project.run("install")
    project.git("add", ".")
    assert "tracked" in project.run("uninstall").out and (project.root / ".githooks/pre-push").exists()


def test_the_hook_needs_no_path_and_loads_no_code_from_the_repository(staged, sealed_path):
    staged.run("install")
    staged.stage({"click.py": "raise SystemExit('hijacked')\n"})
    result = commit(staged, PATH=sealed_path.split(":")[-1])
    assert result.code == 0 and NO_MODEL in result.err


@pytest.mark.parametrize("gone", [sys.executable, "__main__.py"])
def test_once_the_tool_is_gone_commits_go_ahead_and_pushes_do_not(staged, sealed_path, gone):
    staged.run("install")
    for hook, code in (("pre-commit", 0), ("pre-push", 1)):
        path = staged.root / ".git/hooks" / hook
        path.write_text(path.read_text().replace(gone, gone + "-gone"))
        result = staged.spawn(path, PATH=sealed_path.split(":")[-1])
        assert result.code == code and "NOT REVIEWED" in result.err


def test_install_saves_the_model_that_it_is_given(project):
    assert "review nothing until" in project.run("install").out
    project.run("install", "--model", "openai/some-model")
    assert project.git("config", "--local", "ab-review.model") == "openai/some-model"


def test_hooks_from_release_1_still_run_and_are_known_as_ours(staged):
    script(staged, ".git/hooks/pre-commit.before-ab-review", "echo theirs ran >&2")
    hook = staged.root / ".git/hooks/pre-commit"
    old = (CHECKOUT / "tests/samples/hooks-v1/pre-commit").read_text().replace("@PYTHON@", sys.executable)
    old = old.replace("@PACKAGE@", str(CHECKOUT / "src/ab_review/__main__.py"))
    script(staged, hook, old.partition("\n")[2])
    staged.write({"src/queue.py": "raise SystemExit('hijacked')\n"})
    result = commit(staged, PYTHONPATH="src")
    assert result.code == 0 and "theirs ran" in result.err and NO_MODEL in result.err
    assert staged.run("install").code == 0 and hook.read_text().count("Installed by") == 1
    script(staged, hook, old.partition("\n")[2])
    assert "back in place" in staged.run("uninstall").out and "Installed by" not in hook.read_text()


@pytest.mark.parametrize("hooks_path", [".husky/_", ".husky"])
def test_a_hookspath_that_husky_left_behind_is_named(staged, hooks_path):
    staged.git("config", "core.hooksPath", hooks_path)
    result = staged.run("install")
    assert result.code == 2 and "git config --unset core.hooksPath" in result.err
    staged.git("config", "--unset", "core.hooksPath")
    staged.write({".husky/_/.gitignore": "*\n"})
    assert staged.run("install").code == 0 and NO_MODEL in commit(staged).err


@pytest.mark.parametrize(("hooks_path", "dispatcher"), [(".husky/_", True), (".husky/_", False), (None, False)])
def test_husky_that_is_not_active_is_said_to_be_so(project, hooks_path, dispatcher):
    project.commit({".husky/pre-commit": "npm test\n"})
    if hooks_path:
        project.git("config", "core.hooksPath", hooks_path)
    if dispatcher:
        project.write({".husky/_/h": ""})
    assert ("npx husky" in project.run("install").out) != dispatcher


def test_lefthook_runs_our_lines_even_when_it_sees_no_file(project, outside):
    if not (lefthook := shutil.which("lefthook", path=outside["PATH"])):
        pytest.skip("lefthook is not installed")
    project.commit({"a.py": "a = 1\n", "b.py": "b = 1\n", "lefthook.yml": "{}\n"})
    mine = clone(project, "mine")
    blocks = [textwrap.dedent(block) for block in re.findall(r"(?m)(?:^    .*\n)+", mine.run("install").out)]
    mine.write({"lefthook.yml": blocks[0] + blocks[2]})
    mine.write({".lefthook/pre-commit/ab-review.sh": blocks[1], ".lefthook/pre-push/ab-review.sh": blocks[3]})
    assert mine.spawn(lefthook, "install").code == 0
    mine.git("rm", "-q", "a.py")
    result = commit(mine, LEFTHOOK_BIN=lefthook)
    assert result.code == 0 and NO_MODEL in result.out + result.err
    mine.git("branch", "elsewhere")
    for ref in ("main:new", "elsewhere"):
        result = mine.spawn("git", "push", "origin", ref, LEFTHOOK_BIN=lefthook)
        assert result.code == 1 and NO_MODEL in result.out + result.err
        mine.git("reset", "-q", "--soft", "origin/main")  # next, a branch that is not checked out
