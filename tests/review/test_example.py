"""The README's example, replayed with the stored, model-written replies of `scripts/demo`."""

import re
import sys

import pytest
from support.project import CHECKOUT

from ab_review.config import Settings
from ab_review.sandbox.availability import check_sandbox

DEMO = CHECKOUT / "scripts/demo"


@pytest.mark.skipif(not check_sandbox(Settings()).kind, reason="there is no sandbox here")
def test_the_example_in_the_readme_is_what_these_replies_give(project, warm):
    project.commit({"pay.py": (DEMO / "before/pay.py").read_text()})
    project.stage({"pay.py": (DEMO / "after/pay.py").read_text()})
    result = project.spawn(sys.executable, DEMO / "replay.py", "git-ab-review", "--staged")
    assert result.code == 1
    shown = re.search(r"```text\n\$ git ab-review --staged\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    printed = " ".join(result.out.split())
    assert [line for line in shown[1].splitlines() if " ".join(line.split()) not in printed] == []
    assert [project.run(command, "830b5284").code for command in ("fix", "prove")] == [0, 0]
