"""Claude Code and Codex themselves install the plugins, and are driven by the scripted server with dummy keys.

Neither is taken from PATH, where it would be the developer's own. Set TEST_CLAUDE_CODE and TEST_CODEX to the programs
of the npm packages @anthropic-ai/claude-code and @openai/codex.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import proofs
from support.agent_work import proved_item
from support.model import Says, advocate, judgment, ruling
from support.project import CHECKOUT
from support.wires import Wires

PLUGINS = ("ab-review@git-ab-review", "ab-review-stop@git-ab-review")
FAULTY_EDIT = "sed -i 's|/ 2|/ 3|' half.sh && echo '# reworked' >> half.sh"


@pytest.fixture
def model_class():
    return Wires


@pytest.fixture
def program(outside, project, model, monkeypatch, dead_url):
    """Whatever it would send past the scripted server goes to a proxy that is not there."""

    def find(variable):
        if not outside.get(variable):
            pytest.skip(f"{variable} is not set")
        proofs.need_sandbox()
        for name in ("https_proxy", "http_proxy"):
            monkeypatch.setenv(name, dead_url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")

        def run(*args):
            result = project.spawn(outside[variable], *args)
            assert result.code == 0, result.out + result.err
            return result

        return run

    project.commit({"half.sh": proofs.SOUND})
    upheld = judgment(ruling("C1", True, "major", reach="ordinary"))
    model.script(con=[advocate(proved_item()), advocate()], judge=upheld)
    return find


def agent_steps(shell):
    """It writes the fault and says that it is done. Sent back, it runs the command that the hook gave it."""

    def mend(call):
        return shell(re.search(r"git ab-review fix [0-9a-f]+", json.dumps(call.body))[0])

    return [shell(FAULTY_EDIT), "Done.", mend, "Mended."]


def check_the_loop(project, calls):
    first, _, sent_back, _ = (json.dumps(call.body) for call in calls)
    for skill in ("ab-review", "cross-review", "review-think"):
        assert f"ab-review:{skill}" in first
    assert "a third, not a half" in sent_back and "half of 6 is 2" in sent_back
    assert (project.root / "half.sh").read_text() == proofs.SOUND + "# reworked\n"
    report = project.run("show", "--format", "json").json
    assert (report["status"], [each["state"] for each in report["findings"]]) == ("passed", ["fixed"])


def test_claude_code_is_sent_back_mends_the_finding_and_is_let_go(project, model, program, monkeypatch):
    claude, name = program("TEST_CLAUDE_CODE"), "claude-sonnet-5-5"
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.root)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-anthropic-0123")
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    claude("plugin", "marketplace", "add", str(CHECKOUT))
    for plugin in PLUGINS:
        claude("plugin", "install", plugin)
    model.script(**{name: agent_steps(lambda command: Says(tools=(("Bash", {"command": command}),)))})
    options = ("--model", name, "--allowedTools", "Bash", "--output-format", "stream-json", "--verbose")
    result = claude("-p", "Rework half.sh.", *options)
    check_the_loop(project, model.to(name))
    assert "ab-review: passed." in result.out


def test_codex_is_sent_back_mends_the_finding_and_is_let_go(project, model, program, outside):
    codex, name = program("TEST_CODEX"), "gpt-5.5"
    (settings := Path.home() / ".codex" / "config.toml").parent.mkdir()
    settings.write_text(
        'model_provider = "test"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n'
        f'[model_providers.test]\nname = "test"\nbase_url = "{model.url}"\nenv_key = "OPENAI_API_KEY"\n'
    )
    codex("plugin", "marketplace", "add", str(CHECKOUT))
    for plugin in PLUGINS:
        codex("plugin", "add", plugin)
    [hook] = hooks_that_codex_finds(outside["TEST_CODEX"], project.root)
    of_hook, of_plugin = hook["currentHash"].split("/")
    with settings.open("a") as file:  # what Codex writes when its user chooses to trust the hook
        file.write(f'\n[hooks.state."{hook["key"]}"]\n')
        file.write(f'trusted_hash = "{of_hook}"\ntrusted_content_hash = "{of_plugin}"\n')

    def shell(command):
        return Says(tools=(("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000}),))

    model.script(**{name: agent_steps(shell)})
    result = codex("exec", "--model", name, "--sandbox", "workspace-write", "Rework half.sh.")
    assert re.findall(r"hook: Stop (\w+)", result.err) == ["Blocked", "Completed"], result.err
    check_the_loop(project, model.to(name))


def hooks_that_codex_finds(codex, folder):
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    ]
    with subprocess.Popen([codex, "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == 2)
    return reply["result"]["data"][0]["hooks"]
