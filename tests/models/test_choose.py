from pathlib import Path

import pytest
from support.model import advocate, judgment
from support.wires import Wires

from ab_review.config import Settings
from ab_review.errors import NoModel
from ab_review.models.choose import Chooser, available


@pytest.fixture
def ollama(monkeypatch, sealed):
    with Wires() as server:
        monkeypatch.setenv("OLLAMA_API_BASE", server.root)
        server.ollama_models = [{"name": "llama3:8b"}]
        yield server


def found():
    return [model for model, _ in available()]


def test_a_key_comes_first_then_a_cli_then_ollama(monkeypatch, clis, ollama):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    for program in ("claude", "codex", "cursor-agent", "gemini"):
        clis.add(program)
    (Path.home() / ".gemini").mkdir()
    (Path.home() / ".gemini/google_accounts.json").write_text('{"active": "test@example.invalid"}')
    key, *rest = found()
    assert key.startswith("gemini/")
    assert rest == ["cli/claude", "cli/codex", "cli/cursor", "cli/gemini", "ollama_chat/llama3:8b"]


def test_a_cli_that_is_logged_out_or_merely_called_agent_is_passed_over(clis):
    for program in ("claude", "codex", "cursor-agent", "gemini"):
        clis.add(program, logged_in=False)
    assert found() == []
    (clis.folder / "cursor-agent").unlink()
    clis.add("agent")
    assert found() == []


@pytest.mark.parametrize(
    ("models", "chosen"),
    [
        ([{"name": "llama3"}, {"name": "qwen3-coder:30b"}], ["qwen3-coder:30b"]),
        ([{"name": "nomic-embed-text"}, {"name": "bge", "details": {"family": "bert"}}, {"name": "phi"}], ["phi"]),
        ([{"name": "coder:480b-cloud"}, {"name": "big", "remote_host": "https://ollama.example"}], []),
        ([], []),
        ("not a list of models", []),
    ],
)
def test_ollama_offers_a_chat_model_that_runs_here(ollama, models, chosen):
    ollama.ollama_models = models
    assert found() == [f"ollama_chat/{name}" for name in chosen]


def test_auto_says_what_it_chose_and_where_the_code_goes(staged, ollama):
    ollama.script(**{"llama3:8b": advocate() | judgment()})
    result = staged.run("--staged")
    assert result.code == 0 and len(ollama.calls) == 2
    assert f"Chose ollama_chat/llama3:8b, because Ollama is running. The code goes to {ollama.root[7:]}" in result.err


def test_a_pair_is_from_two_vendors_where_there_are_two(monkeypatch, clis):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    clis.add("claude")
    first, second = Chooser(Settings()).pair()
    assert first.model == second.model and first.model.startswith("anthropic/")
    clis.add("codex")
    assert [seat.model for seat in Chooser(Settings()).pair()] == [first.model, "cli/codex"]
    assert Chooser(Settings(reviewer=("cli/codex",))).pair()[1].model == first.model


def test_auto_never_goes_around_an_endpoint_that_the_user_chose(staged, clis, dead_url):
    clis.add("claude")
    result = staged.run("--staged", "--api-base", dead_url)
    assert (result.code, clis.runs()) == (2, []) and "--model openai/NAME" in result.err


def test_the_embedded_model_needs_a_yes_and_is_never_offered_in_a_hook():
    assert Chooser(Settings(), confirm=lambda _: True).review_seats()[0].model == "local"
    for chooser in (Chooser(Settings()), Chooser(Settings(model="auto"), in_hook=True, confirm=lambda _: True)):
        with pytest.raises(NoModel, match="No model was found"):
            chooser.review_seats()


def test_the_timeout_also_bounds_the_search_for_a_model(staged, clis):
    (program := clis.folder / "claude").write_text("#!/bin/sh\nsleep 5\ntouch $STAND_IN/finished\n")
    program.chmod(0o755)
    assert "timeout of 0.5 seconds" in staged.review("--timeout", 0.5, code=3)["errors"][0]["cause"]
    assert not (clis.folder / "finished").exists()
