"""`--output` files and the job summary."""

import os

import pytest
from support.model import advocate, item, judge_all
from support.project import BUG

from ab_review.records.formats import SUFFIXES, format_of_file

NAMES = [f"r{suffixes[0]}" for suffixes in SUFFIXES.values() if suffixes]
OUTPUTS = [f"--output={name}" for name in NAMES]


def test_github_gets_the_job_summary_and_outputs_follow_their_suffix(staged, model, tmp_path):
    model.script(con=advocate(item(BUG)), judge=judge_all(severity="major"))
    summary = tmp_path / "summary"
    summary.write_text("an earlier step\n")
    names = {
        "r.md": "## PASSED",
        "r.HTML": "<!doctype",
        "deep/r.sarif": '"runs"',
        "gl-code-quality-report.json": "check_name",
    }
    outputs = [f"--output={name}" for name in names]
    result = staged.run("--staged", "--format", "github", *outputs, GITHUB_STEP_SUMMARY=str(summary))
    assert result.code == 0 and "::warning file=pay.py,line=4,endLine=4,title=ab-review%3A C1 major::" in result.out
    assert summary.read_text().startswith("an earlier step\n\n## PASSED: 1 major finding upheld")
    for name, expected in names.items():
        assert expected in (staged.root / name).read_text()


def test_an_output_that_cannot_be_written_is_refused_before_any_call(staged, model):
    result = staged.run("--staged", "--output", "pay.py/report.html")
    assert result.code == 2 and "pay.py is not a folder" in result.err and not model.calls


def test_the_longest_ending_names_the_format():
    names = ("a.json", "a.sarif.json", "A.GITLAB.JSON", "a.pdf")
    assert [format_of_file(name) for name in names] == ["json", "sarif", "gitlab", None]


@pytest.mark.parametrize(
    "command",
    [
        ("--commit", "nowhere"),
        ("--staged", "--fail-on", "everything"),
        ("--staged", "--output", "r.pdf"),
        ("--stagd",),
        ("hook", "pre-commit", "--repairs", "many"),
        ("show", "unknown"),
    ],
    ids=" ".join,
)
def test_exit_2_leaves_no_earlier_pass_in_any_format(staged, model, command):
    assert staged.run("--staged", *OUTPUTS).code == 0
    assert all((staged.root / name).exists() for name in NAMES)
    assert staged.run(*command, *OUTPUTS).code == 2
    assert not [name for name in NAMES if (staged.root / name).exists()]


def test_the_earlier_pass_is_gone_before_a_model_is_asked_so_that_no_kill_can_leave_it(staged, model):
    path, seen = staged.root / "r.json", []
    staged.run("--staged", "--output", path)
    model.script(con=lambda call: seen.append(path.exists()) or advocate())
    assert staged.run("--staged", "--no-cache", "--output", path).code == 0
    assert seen == [False] and path.exists()


def test_a_dry_run_keeps_a_report_and_exit_2_keeps_what_is_no_report(staged, model):
    staged.run("--staged", "--output", "r.json")
    assert staged.run("--staged", "--dry-run", "--output", "r.json").code == 0
    staged.write({"notes.md": "## Notes: on ab-review\n"})
    os.mkfifo(staged.root / "pipe.json")
    assert staged.run("--commit", "nowhere", "--output", "notes.md", "--output", "pipe.json").code == 2
    assert all((staged.root / name).exists() for name in ("r.json", "notes.md", "pipe.json"))


def test_a_link_to_a_report_stays_a_link(staged, model, tmp_path):
    link, target = staged.root / "r.md", tmp_path / "elsewhere.md"
    link.symlink_to(target)
    for _ in range(2):
        staged.run("--staged", "--output", "r.md")
        assert link.is_symlink() and target.read_text().startswith("## PASSED")
