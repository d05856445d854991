"""What the sides can see and run."""

import json
import sys
import venv

from support.debate import QUOTE, agree, analysis, quote, side, turn
from support.model import Says

from ab_review import api

SUBTRACT = analysis("Subtract it.")
AGREES = side(SUBTRACT, turn(agree("A1")))


def test_a_command_can_import_the_project_and_its_dependencies(think, model, project, sandboxed):
    project.commit({".gitignore": ".venv/\n"})
    venv.create(project.root / ".venv", symlinks=True)
    packages = ".venv/lib/python{}.{}/site-packages".format(*sys.version_info)
    project.write({f"{packages}/rates.py": "VAT = 21\n"})
    command = "python -c 'import pay, rates; print(pay.refund.__name__, rates.VAT)'"
    cites = analysis("Subtract it.", results=[{"command": "RA1", "output": "refund 21"}])
    model.script(a=side([Says(tools=[("run_command", {"command": command})]), cites], turn(agree("B1"))), b=AGREES)
    report = think("which?", "--format=json").json
    assert [item["status"] for item in report["results"]] == ["VERIFIED"], report["runs"]


def test_a_private_file_reaches_no_prompt_tool_or_run(think, model, project, sandboxed):
    project.commit({".ab-review.toml": 'private = ["vault/"]\n', "vault/terms.py": "DISCOUNT = 'only for Zanzibar'\n"})
    assert "is private" in think("which?", "--file", "vault/terms.py").err
    looks = Says(
        tools=[
            ("read_file", {"path": "vault/terms.py"}),
            ("search", {"text": "DISCOUNT"}),
            ("run_command", {"command": "ls; cat vault/terms.py; grep -r DISCOUNT ."}),
        ]
    )
    guess = analysis("Subtract it.", evidence=[quote("DISCOUNT = 'only", file="vault/terms.py", strength="weak")])
    framing = {"question": "Which?", "relevant_files": ["vault/terms.py"]}
    model.script(a=side([looks, guess], turn(agree("B1")), framing=framing), b=AGREES)
    report = think("which?", "--format=json").json
    assert "pay.py" in report["runs"][0]["output"] and report["evidence"][0]["status"] == "FILE_NOT_FOUND"
    assert "terms.py" not in model.calls[0].text
    assert "Zanzibar" not in json.dumps([report, *(call.body for call in model.calls)])


def test_a_file_that_is_made_private_later_is_not_sent_again(think, model, project):
    model.script(a=side(analysis("Subtract it.", evidence=[quote()]), turn(agree("B1"))), b=AGREES)
    name = think("which?", "--file", "pay.py", "--format=json").json["id"]
    assert QUOTE in model.calls[-1].text
    project.write({".ab-review.toml": 'private = ["pay.py"]\n'})
    model.calls.clear()
    assert think("--resume", name, "Two million.").code == 0
    assert len(model.calls) == 2 and not any("pay.py" in call.text or QUOTE in call.text for call in model.calls)


def test_the_language_is_asked_for_in_every_call_and_is_remembered(think, model, project):
    model.script(a=side(SUBTRACT, turn(agree("B1"))), b=AGREES)
    report = api.think("which?", repo=project.root, reviewer=["openai/a", "openai/b"], language="Dutch")
    assert (report.status, report.exit_code) == ("consensus", 0)
    assert think("--resume", report.id, "Twee miljoen.").code == 0
    assert len(model.calls) == 7
    assert all("own words in Dutch" in json.dumps(call.body) for call in model.calls)
