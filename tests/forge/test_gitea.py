"""Against a real Gitea on a loopback port."""

import json
import re
import shlex
import shutil
from itertools import count

import pytest
from support.cross import EIGHT, PAIR, agree, cross, finding, headings, note, section, turn
from support.gitea import eventually, running
from support.model import advocate, judge_all
from support.posts import PROVED_BUG
from support.project import BUG, BUGGY, SOUND, Project
from support.proofs import need_sandbox


@pytest.fixture(scope="module")
def gitea(outside):
    if not (program := shutil.which("gitea", path=outside["PATH"])):
        pytest.skip("gitea is not installed (conda-forge has it)")
    with running(program, outside["PATH"]) as server:
        yield server


@pytest.fixture
def branch(project):
    project.commit({"pay.py": SOUND})
    project.git("switch", "-q", "-c", "spread")
    project.commit({"pay.py": BUGGY})
    return project


def test_a_private_pull_request_before_and_after_its_merge(gitea, branch, model, tmp_path):
    url, nowhere, path = gitea.open_pull(branch, "shop"), Project(tmp_path), "/repos/author/shop"
    for n in range(3):
        gitea.call("POST", f"{path}/issues/1/comments", body=f"talk {n}")
        inline = [{"path": "pay.py", "new_position": 4, "body": f"inline {n}"}]
        gitea.call("POST", f"{path}/pulls/1/reviews", event="COMMENT", body=f"review {n}", comments=inline)
    refused = nowhere.run("cross", url, *PAIR, GITEA_TOKEN=gitea.tokens["author"])
    assert refused.code == 2 and f"GITEA_HOST={gitea.origin}" in refused.err

    login = gitea.login("author")
    model.script(a=turn(finding()), b=turn(agree("F1")))
    result = cross(nowhere, url, **login)
    assert (result["counts"]["agreed"], result["pull_request"]["comments"]) == (1, 9)
    assert headings(note(result), "h2") == EIGHT
    for said in ("talk 2", "review 2", "inline 2", "on pay.py:4"):
        assert said in section(note(result), "External Comments")

    eventually(lambda: gitea.call("POST", f"{path}/pulls/1/merge", Do="merge", delete_branch_after_merge=True))
    merged = cross(nowhere, url, **login)
    assert (merged["scope"], merged["pull_request"]["head_branch"]) == (result["scope"], "spread")
    assert nowhere.review("--pr", url, code=0, **login)["scope"]["new_tree"] == branch.git("rev-parse", "HEAD^{tree}")
    assert "cannot see it" in nowhere.run("--pr", url + "0", **login).err


def test_block_rerun_wrong_fix_and_right_fix_from_fresh_clones(gitea, branch, model, tmp_path):
    need_sandbox()
    url, path, runs = gitea.open_pull(branch, "gate"), "/repos/author/gate", count()

    def job(code):
        """A runner that remembers nothing, with the variables of Gitea Actions."""
        folder = tmp_path / f"job-{next(runs)}"
        branch.git("clone", "-q", "--branch=spread", gitea.remote("gate"), str(folder / "work"))
        runner = Project(folder / "work")
        runner.git("switch", "-q", "--detach")
        event = {"pull_request": {"number": 1, "head": {"sha": runner.git("rev-parse", "HEAD")}}}
        (folder / "event.json").write_text(json.dumps(event))
        variables = {
            "CI": "true",
            "GITEA_ACTIONS": "true",
            "GITHUB_SERVER_URL": gitea.origin,
            "GITHUB_REPOSITORY": "author/gate",
            "GITHUB_BASE_REF": "main",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_TOKEN": gitea.tokens["review-bot"],
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        [listed] = runner.review("--branch", "--post", "--prove", code=code, **variables)["findings"]
        [summary] = gitea.call("GET", f"{path}/issues/1/comments")
        [review] = gitea.call("GET", f"{path}/pulls/1/reviews")
        [inline] = gitea.call("GET", f"{path}/pulls/1/reviews/{review['id']}/comments")
        assert listed["key"] in summary["body"] and listed["key"] in inline["body"] and inline["position"] == 4
        return listed["state"], summary["body"], inline["body"]

    def push():
        branch.git("commit", "-qam", "fix")
        branch.git("push", "-q", gitea.remote("gate"), "spread")

    model.script(**PROVED_BUG)
    state, summary, inline = job(code=1)
    assert state == "new" and "BLOCKED" in summary and "Major, proved, blocks" in inline
    commands = {line.split()[2]: shlex.split(line)[2:] for line in re.findall(r"git ab-review .*", inline)}

    model.script(con=advocate(), judge=judge_all(upheld=False))
    state, summary, _ = job(code=1)
    assert state == "open" and "Still open" in summary
    assert not gitea.call("GET", f"{path}/issues/1/reactions")

    assert branch.run(*commands["prove"], **gitea.login("author")).code == 1
    assert branch.run(*commands["fix"], **gitea.login("author")).code == 0
    patched = (branch.root / "pay.py").read_text()
    branch.write({"pay.py": BUGGY.replace(BUG, "order.paid //= amount")})
    push()
    assert job(code=1)[0] == "open"

    branch.write({"pay.py": patched + "# Refunds may be partial.\n"})
    assert branch.run(*commands["prove"], **gitea.login("author")).code == 0
    push()
    state, summary, inline = job(code=0)
    assert state == "fixed" and "PASSED" in summary and "**Fixed**" in inline and url in commands["fix"]
