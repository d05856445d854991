import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support import agent_cli
from support.debate import QUESTION, agree, analysis, disagree, quote, round_of, same, side, turn
from support.model import Http, Says
from support.project import CHECKOUT, SOUND
from support.terminal import on_terminal

SUBTRACT, RECOMPUTE = analysis("Subtract it."), analysis("Recompute it.")
A_WINS = {
    "a": side(analysis("Subtract it.", evidence=[quote()]), turn(agree("A1"), disagree("B1"))),
    "b": side(RECOMPUTE, turn(agree("A1", "the quote of pay.py"))),
}
DEADLOCK = {
    "a": side(SUBTRACT, turn(disagree("B1"))),
    "b": side(analysis("Recompute it.", evidence=[quote()]), turn(disagree("A1"))),
}


def report_of(result):
    assert result.code == 0, result.err
    return result.json


def debate(think, *args):
    return report_of(think("subtract or recompute?", "--format", "json", *args))


def only_id(project):
    [record] = (project.root / ".git/ab-review/debates").glob("*.json")
    return record.stem


def test_a_consensus_gives_the_answer_first_and_leaves_the_project_alone(think, model, project):
    model.script(**A_WINS)
    result = think("subtract", "or", "recompute?")
    assert result.code == 0
    assert result.out.startswith(f'Sharpened question: "{QUESTION}"\n\nRecommendation: Subtract it.\nConfidence: high')
    for expected in (
        "Consensus after 2 rounds",
        'Side B gave up B1 "Recompute it."',
        "the quote of pay.py",
        "pay.py:4",
    ):
        assert expected in result.out
    folder = project.root / ".git/ab-review/debates" / only_id(project)
    assert "## Recommendation\n\n**Subtract it.**" in (folder / "summary.md").read_text()
    headings = [line[3:] for line in (folder / "analysis-b.md").read_text().splitlines() if line.startswith("## ")]
    assert headings == [
        *("Position", "Key insights", "Considerations", "Recommendations"),
        *("Sources", "Open questions", "Confidence", "Suggested status"),
    ]
    assert len(model.calls) == 5 and project.git("status", "--porcelain", "--ignored") == ""


def test_what_both_sides_said_is_printed_once(think, model, project):
    steps = ["Guard the amount.", "Add a test."], ["Guard the amount against zero.", "Log each refund."]
    a = analysis("Subtract.", recommendations=steps[0], key_insights=["It is one line."], open_questions=["How many?"])
    b = analysis("Keep subtracting.", recommendations=steps[1], key_insights=["One line."], open_questions=["how many"])
    model.script(
        a=side(a, turn(same("B1"), same("B2", "A2"), agree("B3", reservation="Only big ones."), agree("B4"))),
        b=side(b, turn(*map(agree, ("A1", "A2", "A3")), agree("A4", same_as="b4"))),
    )
    out = think("which?").out
    assert (
        "Recommendation: Keep subtracting.\n  1. Guard the amount against zero.\n  2. Add a test.\n"
        "  3. Log each refund. (Side A: Only big ones.)\n"
    ) in out
    assert "Consensus\n  - The recommendation and its steps, above.\n  - It is one line.\n\n" in out
    summary = (project.root / ".git/ab-review/debates" / only_id(project) / "summary.md").read_text()
    for text in (out.lower(), summary.lower()):
        assert [text.count(each) for each in ("guard the", "add a test", "one line", "how many")] == [1] * 4
    report = report_of(think("--resume", only_id(project), "--format", "json"))
    assert {each["id"]: each["same_as"] for each in report["consensus"]}["B2"] == ["A2"]


def test_sides_that_agree_with_each_other_need_no_same_as_and_neither_wording_is_lost(think, model):
    model.script(a=side(SUBTRACT, turn(agree("B1"))), b=side(analysis("Keep the minus."), turn(agree("A1"))))
    out = think("which?").out
    assert "Consensus after 2 rounds" in out and "Recommendation: Subtract it." in out and "- Keep the minus." in out


def test_a_side_that_agrees_alone_and_keeps_its_own_position_is_told_so(think, model):
    model.script(a=side(SUBTRACT, turn(agree("B1"))), b=side(RECOMPUTE, turn(disagree("A1"))))
    out = think("which?").out
    assert "Stalemate after 3 rounds" in out and "B1 Recompute it. | Agreed without giving up" in out
    assert "side A agreed, but kept its own position" in model.to("a")[-1].text


def test_a_stalemate_over_one_step_says_that_the_position_is_shared(think, model):
    a = analysis("Subtract.", recommendations=["Guard it.", "Log it."])
    model.script(
        a=side(a, turn(same("B1"))),
        b=side(analysis("Keep subtracting."), turn(agree("A1"), agree("A2"), disagree("A3"))),
    )
    out = think("which?").out
    assert "Both sides hold this position" in out and "Please decide the remaining points" in out
    assert "The recommendation and step 1, above." in out and out.lower().count("subtracting.") == 1


def test_sides_that_both_give_up_have_no_consensus(think, model):
    gives_up = turn(disagree("A1", "their case"), disagree("B1", "their case"))
    model.script(a=side(SUBTRACT, gives_up), b=side(RECOMPUTE, gives_up))
    out = think("which?", "--rounds", "3").out
    assert "Stalemate after 3 rounds" in out and "Please decide yourself" in out and "favours" not in out
    assert "You hold no position" in model.calls[-1].text


def test_the_sides_analyse_at_once_and_alone_and_never_learn_the_others_model(think, model):
    both = threading.Barrier(2, timeout=60)
    model.script(
        a=side(lambda _: (both.wait(), analysis("Subtract, says openai/a."))[1], turn(same("B1"))),
        b=side(lambda _: (both.wait(), RECOMPUTE)[1], turn(agree("A1"))),
    )
    debate(think)
    first, second = model.to("b")
    assert "Subtract, says" not in first.text and "Subtract, says [a model]" in second.text
    assert not any("openai/" in call.text for call in model.calls)


def test_one_model_on_both_sides_analyses_twice(think, model):
    model.script(a=side(SUBTRACT))
    debate(think, "--reviewer=openai/a", "--reviewer=openai/a", "--rounds=1")
    assert [round_of(call) for call in model.calls] == [0, 1, 1]


def test_the_context_comes_from_the_repository_and_flags_add_to_it(think, model, project):
    project.write({"README.md": "A payments library.", "db/orders.py": "LEDGER = []", "other.py": "UNRELATED = 1"})
    framing = {"question": QUESTION, "relevant_files": ["pay.py", "invented.py"], "constraints": ["Python 3.11"]}
    model.script(a=side(SUBTRACT, turn(same("B1")), framing=framing), b=side(SUBTRACT, turn(agree("A1"))))
    report = report_of(think("hm?", "--file", "orders.py", "--constraint", "no new tables", "--format=json", cwd="db"))
    assert report["framing"]["relevant_files"] == ["db/orders.py", "pay.py"]
    assert "A payments library." in model.calls[0].text
    told = model.to("b")[0].text
    assert all(each in told for each in ("LEDGER = []", "def refund", "no new tables", "Python 3.11"))
    assert "UNRELATED" not in told


def test_a_stalemate_exits_0_names_the_favoured_side_and_asks_the_user(think, model, project):
    model.script(**DEADLOCK)
    result = think("which?")
    assert result.code == 0 and "Stalemate after 3 rounds: the same disagreements" in result.out
    assert "Recommendation: Recompute it.\nConfidence: medium" in result.out
    assert "favours side B, because more of its evidence passed" in result.out and "Please decide" in result.out
    summary = (project.root / ".git/ab-review/debates" / only_id(project) / "summary.md").read_text()
    assert "| A1 Subtract it. | Holds it. | Rejects it. A1 is wrong |" in summary


def test_rounds_run_out_and_more_can_be_granted(think, model):
    model.script(**DEADLOCK)
    report = debate(think, "--rounds", "2")
    assert (report["outcome"], report["reason"], len(model.calls)) == ("stalemate", "the rounds ran out", 5)
    report = report_of(think("--resume", report["id"], "--rounds", "9", "--format", "json"))
    assert (report["rounds"], len(model.calls), report["usage"]["calls"]) == (3, 7, 7)


def test_an_invented_quote_is_refused_and_never_shown_to_the_other_side(think, model):
    model.script(**DEADLOCK | {"a": side(analysis("Subtract it.", evidence=[quote("os.system(amount)")]), turn())})
    report = debate(think)
    assert [item["status"] for item in report["evidence"]] == ["VERIFIED", "SNIPPET_NOT_FOUND"]
    assert "FAILED THE CHECK" in model.to("b")[1].text and "os.system" not in model.to("b")[1].text


@pytest.mark.parametrize(
    ("request_", "command"),
    [
        ("Please review my staged changes", "--staged"),
        ("review PR #12", "cross URL"),
        ("https://example.invalid/o/r/pull/3", "cross URL"),
    ],
)
def test_an_obvious_review_is_pointed_to_its_command_at_no_cost(think, model, request_, command):
    result = think(request_)
    assert result.code == 2 and command in result.err and "--insist" in result.err and not model.calls


def test_a_model_spots_the_other_reviews_and_the_user_can_insist(think, model, project):
    framing = {"question": QUESTION, "kind": "code_review"}
    model.script(a=side(SUBTRACT, turn(same("B1")), framing=framing), b=side(SUBTRACT, turn(agree("A1"))))
    result = think("is what I just wrote any good")
    assert result.code == 2 and "--staged" in result.err
    assert not list((project.root / ".git/ab-review/debates").iterdir())
    assert think("review my changes", "--insist").code == 0


def test_it_asks_only_when_there_is_no_target(think, model):
    model.script(a=side(SUBTRACT, framing={"kind": "unclear", "question": "Faster than what?"}))
    result = think("faster?")
    assert result.code == 2 and "Faster than what?" in result.err and len(model.calls) == 1


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ((), "No question"),
        (("q", "--skip", "x"), "do not go together"),
        (("--list", "--resume", "x"), "do not go together"),
        (("q", "--side", "A"), "is for --accept"),
        (("--accept", "x", "--side", "C"), "--side"),
        (("--resume", "x", " "), "answer is empty"),
        (("--skip", "nope"), "No debate"),
        (("q", "--file", "gone.py"), "no file gone.py"),
        (("q", "--file", "../outside"), "outside the repository"),
        (("q", "--jobs", "2"), "No such option"),
        (("q", "--no-cache"), "No such option"),
        (("q", "--rounds", "0"), "--rounds"),
        (("q", "--output-dir", "pay.py"), "cannot be written"),
    ],
)
def test_bad_input_is_named_before_any_call(think, model, args, expected):
    result = think(*args)
    assert result.code == 2 and expected in result.err and not model.calls


def test_a_resume_repeats_no_call_and_remembers_model_and_effort(think, model, project):
    look = Says(tools=[("read_file", {"path": "pay.py"})])
    model.script(a=A_WINS["a"], b=side([look, Http(400)]))
    result = think("which?", "--effort", "high", "--output-dir", "notes")
    assert result.code == 3 and f"--resume {only_id(project)}" in result.err and len(model.calls) == 4
    model.calls.clear()
    model.script(b=side([look, RECOMPUTE], turn(agree("A1", "the quote"))))
    report = report_of(project.run("think", "--resume", only_id(project)[:4], "--format", "json"))
    assert sorted((call.seat, round_of(call)) for call in model.calls) == [("a", 2), ("b", 1), ("b", 2)]
    assert {call.body["reasoning_effort"] for call in model.calls} == {"high"}
    assert report["outcome"] == "consensus" and not any("changed during" in note for note in report["notes"])
    assert (project.root / "notes" / report["id"] / "summary.md").exists()
    assert project.git("status", "--porcelain") == ""


def test_an_unusable_reply_is_asked_for_again_on_resume_with_a_new_model(think, model, project):
    model.script(a=A_WINS["a"], b="no JSON here", c=A_WINS["b"])
    assert think("which?").code == 3
    assert think("--resume", only_id(project)).code == 3 and len(model.to("b")) == 4
    project.write({"new.py": "x = 1"})
    report = report_of(
        think("--resume", only_id(project), "--reviewer=openai/a", "--reviewer=openai/c", "--format=json")
    )
    assert report["models"]["B"] == "openai/c" and any("changed during" in note for note in report["notes"])


def test_ctrl_c_keeps_the_debate_and_a_second_run_cannot_share_it(think, model, project, warm):
    waiting = threading.Event()
    model.script(a=A_WINS["a"], b=side(RECOMPUTE, lambda _: (waiting.set(), model.closing.wait(), turn())[2]))
    command = ["git-ab-review", "think", "which?", "--reviewer", "openai/a", "--reviewer", "openai/b"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert waiting.wait(120)
            assert "running elsewhere" in think("--skip", only_id(project)).err
        finally:
            process.send_signal(signal.SIGINT)
        err = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and f"--resume {only_id(project)}" in err
    model.script(b=A_WINS["b"])
    assert "Consensus" in think("--resume", only_id(project)).out
    assert sorted(round_of(call) for call in model.calls if round_of(call) < 2) == [0, 1, 1]


def test_skip_and_accept_are_recorded_as_the_users(think, model, project):
    model.script(a=side(Http(400)), b=DEADLOCK["b"])
    assert think("which?").code == 3
    skipped = only_id(project)
    assert "no recommendation" in think("--accept", skipped).err
    assert "You skipped this debate" in think("--skip", skipped).out
    model.script(**DEADLOCK)
    name = debate(think)["id"]
    calls = len(model.calls)
    assert "already over" in think("--skip", name).err
    report = report_of(think("--accept", name, "--format", "json"))
    assert (report["status"], report["outcome"]) == ("accepted", "stalemate")
    assert report["decision"] | {"by": "user", "recommendation": "Recompute it."} == report["decision"]
    assert "You accepted" in Path(report["folder"], "summary.md").read_text()
    assert "You skipped" in think("--resume", skipped).out and len(model.calls) == calls


def test_web_search_is_asked_for_only_with_the_flag_and_its_sources_are_not_checked(think, model):
    cited, searcher = analysis("Subtract it.", sources=["https://example.invalid/money"]), "gpt-5-search-api"
    model.script(**{"a": side(SUBTRACT, turn(same("B1"))), searcher: side(cited, turn(agree("A1")))})
    pair = ("--reviewer", "openai/a", "--reviewer", f"openai/{searcher}")
    debate(think, *pair)
    assert not any("web_search_options" in call.body for call in model.calls)
    model.calls.clear()
    result = think("which?", "--web", *pair)
    assert ["web_search_options" in call.body for call in model.to(searcher)] == [True, True]
    assert "Sources, not checked\n  - https://example.invalid/money" in result.out
    assert "Side A had no web search" in result.out and "Side B had no web search" not in result.out


def test_on_a_terminal_it_asks_for_the_target_and_draws_the_table(think, model, project, warm):
    def framing(call):
        return (
            {"question": QUESTION} if "answered: refunds" in call.text else {"kind": "unclear", "question": "Of what?"}
        )

    model.script(**DEADLOCK | {"a": side(SUBTRACT, turn(disagree("B1")), framing=framing)})
    command = ("git-ab-review", "think", "which?", "--reviewer", "openai/a", "--reviewer", "openai/b")
    code, screen = on_terminal(project.root, *command, typed="refunds\n")
    assert code == 0 and "Of what?" in screen and QUESTION in screen and "│ A1 Subtract it." in screen


def test_a_cited_result_must_match_a_command_that_ran(think, model, project, sandboxed):
    project.write({"key.py": 'KEY = "AKIA' + 'IOSFODNN7EXAMPLE"\n'})
    count = "rm pay.py; rev key.py; echo $((6 * 7)) orders"
    results = [
        {"command": count, "output": "42 orders"},
        {"command": "RA1", "output": "2 orders"},
        {"command": "pytest", "output": "3 passed"},
    ]
    steps = [Says(tools=[("run_command", {"command": count})]), analysis("Subtract it.", results=results)]
    queued = analysis("Recompute it.", run_next=["wc -l pay.py"])
    model.script(
        a=side(steps, turn(same("B1"))),
        b=side(queued, turn(agree("A1"), results=[{"command": "RB1", "output": "5 pay.py"}])),
    )
    report = debate(think)
    assert [item["status"] for item in report["results"]] == ["VERIFIED", "VERIFIED", "OUTPUT_NOT_FOUND", "NOT_RUN"]
    transcript = Path(report["folder"], "transcript.md").read_text()
    assert f"$ {count}" in transcript and "DEKSAM" in transcript and "ELPMAXE" not in transcript
    assert (project.root / "pay.py").exists()


def test_a_long_command_is_named_once_and_is_whole_in_the_transcript(think, model, project, sandboxed):
    script = "sh <<'END'\necho first\necho second\nEND"
    results = [{"command": "RA1", "output": word} for word in ("first", "second")]
    steps = [Says(tools=[("run_command", {"command": script})]), analysis("Subtract it.", results=results)]
    model.script(a=side(steps, turn(same("B1"))), b=side(SUBTRACT, turn(agree("A1"))))
    out = think("which?").out
    assert """$ sh <<'END' … (exit 0; RA1 in transcript.md)\n    - Printed "first".\n    - Printed "second".""" in out
    transcript = (project.root / ".git/ab-review/debates" / only_id(project) / "transcript.md").read_text()
    assert "echo" not in out and transcript.count("echo first") == 1


def test_an_agent_cli_gets_the_files_and_runs_commands_by_queueing_them(think, model, tmp_path, sandboxed):
    (folder := tmp_path / "agent").mkdir()
    (folder / "codex").write_text(f"#!{sys.executable}\n" + Path(agent_cli.__file__).read_text())
    (folder / "codex").chmod(0o755)
    cites = [{"command": "wc -l pay.py", "output": "5 pay.py"}]
    reply = SUBTRACT | turn(agree("A1"), run_next=["wc -l pay.py"], results=cites)
    (folder / "codex.json").write_text(json.dumps({"reply": reply}))
    model.script(a=side(SUBTRACT, turn(same("B1"))))
    env = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "STAND_IN": str(folder)}
    report = report_of(think("which?", "--reviewer=openai/a", "--reviewer=cli/codex", "--format=json", **env))
    assert [(item["round"], item["status"]) for item in report["results"]] == [(2, "VERIFIED"), (1, "NOT_RUN")]
    assert all(SOUND in json.loads(run.read_text())["files"].values() for run in folder.glob("*.run"))
    assert report["outcome"] == "consensus" and len(list(folder.glob("*.run"))) == 2


def test_without_a_sandbox_the_tool_is_off_and_the_report_says_so(think, model, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    model.script(**A_WINS | {"b": side(RECOMPUTE | {"run_next": ["true"]}, turn(agree("A1", "the quote")))})
    report = report_of(think("which?", "--format", "json", PATH=os.fspath(tmp_path / "bin")))
    assert "bubblewrap is not installed" in report["notes"][0] and not report["runs"]
    assert not any("run_command" in json.dumps(call.body) for call in model.calls)


def test_model_text_stays_text(think, model, project):
    hostile = analysis("\x1b[2J<script>x</script> | ![i](http://example.invalid/i)")
    model.script(a=side(hostile, turn()), b=side(RECOMPUTE, turn()))
    result = think("which?")
    summary = (project.root / ".git/ab-review/debates" / only_id(project) / "summary.md").read_text()
    assert "\x1b" not in result.out + summary and "<script>" not in summary and "![i]" not in summary


def test_a_stored_debate_of_version_1_opens_and_a_damaged_one_is_named(think, model, project):
    stored = project.root / ".git/ab-review/debates/0123abcd.json"
    stored.parent.mkdir(parents=True)
    shutil.copy(CHECKOUT / "tests/samples/debate-v1.json", stored)
    result = think("--accept", "0123abcd")
    assert "Recommendation: Subtract it." in result.out and (stored.with_suffix("") / "summary.md").exists()
    state = json.loads(stored.read_text())
    for broken, expected in (({"turns": [{}]}, "damaged"), ({"format_version": 2}, "Upgrade")):
        stored.write_text(json.dumps(state | broken))
        assert expected in think("--resume", "0123abcd").err
