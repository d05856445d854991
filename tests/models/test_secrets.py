"""A key or a header's value is never printed, stored or put in a prompt, whatever is wrong with it."""

import pytest
from support.model import Says, advocate, item
from support.project import BUG
from support.wires import error

KEY = "odd.form~of.key~77"
PROVIDERS = {
    "openai/own": "OPENAI_API_KEY",
    "anthropic/claude-sonnet-5-5": "ANTHROPIC_API_KEY",
    "gemini/gemini-3.8-flash": "GEMINI_API_KEY",
}


def everything_left(project, result, model):
    files = [*(project.root / ".git/ab-review").rglob("*"), project.root.parent / "report.html"]
    stored = "".join(path.read_text() for path in files if path.is_file())
    return result.out + result.err + stored + "".join(str(call.body) for call in model.calls)


@pytest.mark.parametrize("name", PROVIDERS)
@pytest.mark.parametrize("around", ["{}\r", " {}\r\n"])
def test_a_key_is_trimmed(staged, model, as_con, name, around):
    result, [call] = as_con(name, advocate(), **{PROVIDERS[name]: around.format(KEY)})
    assert result.code == 0 and {KEY, f"Bearer {KEY}"} & set(call.headers.values())
    assert KEY not in everything_left(staged, result, model)


@pytest.mark.parametrize("name", PROVIDERS)
@pytest.mark.parametrize("key", [f"{KEY}\nsecond-line", f"“{KEY}”", f"\ufeff{KEY}"])
def test_a_key_that_cannot_be_sent_is_named_and_not_shown(staged, model, as_con, name, key):
    result, _ = as_con(name, advocate(), **{PROVIDERS[name]: key})
    assert (result.code, model.calls) == (2, []) and PROVIDERS[name] in result.err and KEY not in result.err


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize(
    ("header", "env"),
    [
        ("authorization", {"OPENAI_API_KEY": f"{KEY}\n"}),
        ("x-gateway", {"AB_REVIEW_HEADERS": f"X-Gateway: Bearer {KEY}"}),
    ],
    ids=["key", "header"],
)
def test_a_secret_that_the_server_quotes_back_goes_no_further(staged, model, as_con, status, header, env):
    def echo(call):
        sent = call.headers[header].removeprefix("Bearer ")
        assert sent == KEY
        if status != 200:
            return error(status, f"you sent {sent}")
        if len(model.to("own")) == 1:
            return Says(tools=(("search", {"text": sent}),))
        return advocate(item(BUG, argument=f"you sent {sent}"))

    result, _ = as_con("openai/own", echo, "--output", "../report.html", **env)
    assert "you sent" in result.out + result.err and KEY not in everything_left(staged, result, model)


def test_a_key_in_the_code_is_hidden_everywhere(staged, model):
    staged.stage({"settings.py": f"connect('{KEY}')\n"})
    result = staged.run("--staged", "--format", "json", "--output", "../report.html", OPENAI_API_KEY=KEY)
    assert "connect(" in result.out and KEY not in everything_left(staged, result, model)


def test_a_headers_value_in_the_code_reaches_no_prompt(staged, model):
    staged.stage({"settings.py": f"connect('{KEY}')\n"})
    staged.review(code=0, AB_REVIEW_HEADERS=f"X-Gateway: {KEY}")
    assert [("connect(" in call.text, KEY in call.text) for call in model.calls] == [(True, False), (True, False)]


def test_a_header_that_is_a_plain_word_is_hidden_in_errors_and_left_in_code(as_con):
    result, [call] = as_con("openai/own", error(403, "no team refund here"), AB_REVIEW_HEADERS="X-Team: refund")
    assert "no team *** here" in result.err and "AB_REVIEW_HEADERS" in result.err and "def refund" in call.text


@pytest.mark.parametrize("name", [*PROVIDERS, "openai/gpt-6.2-sol", "ollama_chat/qwen3"])
def test_headers_are_sent_on_every_wire(staged, as_con, name):
    staged.git("config", "--add", "ab-review.headers", "X-Team: blue, green")
    staged.git("config", "--add", "ab-review.headers", "Authorization: Custom abc")
    _, [call] = as_con(name, advocate())
    assert (call.headers["x-team"], call.headers["authorization"]) == ("blue, green", "Custom abc")


def test_a_new_token_in_a_header_does_not_empty_the_cache(staged, model):
    for token in ("first-token-1", "second-token-2"):
        staged.review(code=0, AB_REVIEW_HEADERS=f"X-Token: {token}")
    assert len(model.calls) == 2
