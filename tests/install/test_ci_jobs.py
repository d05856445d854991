"""action.yml and the jobs in docs/ci.md, taken from those files and run as a runner would run them."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support.model import advocate, item
from support.posts import PROVED_BUG
from support.project import BUG, BUGGY, CHECKOUT, SOUND
from support.proofs import need_sandbox
from support.strict_forges import StrictGitHub, StrictGitLab

ACTION = CHECKOUT / "action.yml"
*GITHUB, GITLAB = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/ci.md").read_text(), re.DOTALL)


@pytest.fixture
def pull_request(project):
    """A detached checkout with no local target branch, as both forges make."""
    base = project.commit({"pay.py": SOUND})
    project.git("update-ref", "refs/remotes/origin/release", base)
    project.git("checkout", "-q", "--detach")
    project.git("branch", "-D", "main")
    project.commit({"pay.py": BUGGY, "json.py": "raise SystemExit('the change itself was run')\n"})
    return project


def review_step(project, folder, **env):
    [step] = (each for each in yaml.safe_load(ACTION.read_text())["runs"]["steps"] if each.get("id") == "review")
    (folder / "ab-review-env").symlink_to(sys.prefix)
    files = {"GITHUB_OUTPUT": str(folder / "output"), "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    env = (
        {"MODEL": "", "BASE": "", "FAIL_ON": "", "RUNNER_TEMP": str(folder), "GITHUB_BASE_REF": "release"} | files | env
    )
    result = project.spawn("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], **env)
    outputs = dict(line.split("=", 1) for line in (folder / "output").read_text().splitlines())
    return result, outputs, (folder / "summary").read_text()


@pytest.mark.parametrize(
    ("inputs", "code", "status"), [({}, 1, "blocked"), ({"FAIL_ON": "never", "BASE": "HEAD~1"}, 0, "passed")]
)
def test_the_action_reviews_the_pull_request(pull_request, model, warm, tmp_path, inputs, code, status):
    model.script(con=advocate(item(BUG)))
    result, outputs, summary = review_step(pull_request, tmp_path, **inputs)
    assert (result.code, outputs["status"]) == (code, status), result.err
    assert "file=pay.py,line=4" in result.out and summary.startswith(f"## {status.upper()}")
    assert sorted(path.suffix for path in Path(outputs["reports"]).iterdir()) == [".html", ".json", ".md", ".sarif"]
    assert pull_request.git("status", "--porcelain") == ""


def test_a_fork_with_no_secret_fails_and_says_so(pull_request, warm, tmp_path, dead_url):
    no_key = {"MODEL": "anthropic/claude-sonnet-5-5", "ANTHROPIC_API_KEY": "", "HTTPS_PROXY": dead_url}
    result, outputs, summary = review_step(pull_request, tmp_path, **no_key)
    assert (result.code, outputs) == (2, {"status": "error"}) and "ANTHROPIC_API_KEY" in result.err
    assert result.out.startswith("::error") and summary.startswith("## NOT REVIEWED")


def test_the_action_proves_and_posts_as_the_workflow_sets_it(model, warm, tmp_path):
    need_sandbox()
    model.script(**PROVED_BUG)
    [step] = (each for each in yaml.safe_load(GITHUB[0])["jobs"]["review"]["steps"] if each.get("id") == "review")
    inputs = {name.upper(): json.dumps(step["with"][name]) for name in ("post", "prove")}
    with StrictGitHub(tmp_path / "forge") as forge:
        job = forge.start().job(tmp_path)
        inputs["TOKEN"] = job.pop("GITHUB_TOKEN")
        result, outputs, _ = review_step(forge.clone(tmp_path / "runner"), tmp_path, **inputs, **job)
    assert (result.code, outputs["status"]) == (1, "blocked"), result.err
    assert "Major, proved, blocks" in forge.inline[0].body and "```suggestion" in forge.inline[0].body


def test_the_gitlab_job_proves_posts_and_leaves_the_artifacts_that_it_names(model, warm, tmp_path):
    need_sandbox()
    model.script(**PROVED_BUG)
    job, baseline = yaml.safe_load(GITLAB).values()
    with StrictGitLab(tmp_path / "forge") as forge:
        runner = forge.start().clone(tmp_path / "runner")
        variables = forge.job(tmp_path) | {
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "not-fetched",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": forge.base,
        }
        result = runner.spawn("sh", "-ec", "\n".join(job["script"]), **variables)
    assert result.code == 1, result.err
    assert "BLOCKED" in forge.summaries[0].body and "Major, proved, blocks" in forge.inline[0].body
    quality = runner.root / job["artifacts"]["reports"]["codequality"]
    [entry] = json.loads(quality.read_text())
    assert (entry["severity"], entry["location"]["lines"]["begin"]) == ("major", 4)
    assert all("blocked" in (runner.root / path).read_text().lower() for path in job["artifacts"]["paths"])
    runner.spawn("sh", "-ec", "\n".join(baseline["script"]))
    assert json.loads(quality.read_text()) == [] and baseline["artifacts"]["reports"] == job["artifacts"]["reports"]


def test_actionlint_accepts_the_workflow_with_every_optional_step(project, outside):
    if not (actionlint := shutil.which("actionlint", path=outside["PATH"])):
        pytest.skip("actionlint is not installed")
    # As a local action, so that its inputs and outputs are checked too.
    workflow = "".join(GITHUB).replace("OWNER/git-ab-review@main", "./action")
    project.write({".github/workflows/review.yml": workflow, "action/action.yml": ACTION.read_text()})
    result = project.spawn(actionlint)
    assert result.code == 0, result.out + result.err
