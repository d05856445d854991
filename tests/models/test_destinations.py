"""Code goes where we say it goes. Every server is on loopback, and a name under `.invalid` exists only in a proxy."""

import re
import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
from support.model import Http, advocate
from support.wires import Wires

from ab_review.models import catalog

ANTHROPIC = "anthropic/claude-sonnet-5-5"
REMOTE = "http://gateway.invalid"
NAMED = [
    (f"{name}/{provider.default_model or 'qwen3'}", variable)
    for name, provider in catalog.PROVIDERS.items()
    for variable in provider.url_variables
]
OTHERS = [(f"{name}/own", f"{name.upper()}_API_BASE") for name in ("litellm_proxy", "openrouter", "groq")]


def announced(project, *args, **env):
    return re.search(r"(?m)^  Con +\S+ +to (.*)", project.run("doctor", *args, **env).out)[1]


@pytest.fixture
def other():
    with Wires() as server:
        yield server


@pytest.mark.parametrize(("name", "variable"), NAMED + OTHERS)
def test_the_announced_host_is_the_one_called(staged, model, other, monkeypatch, name, variable):
    provider = name.partition("/")[0]
    for each in (f"{provider.upper()}_API_BASE", "OLLAMA_API_BASE"):
        monkeypatch.delenv(each, raising=False)
    env = {variable: other.root, f"{provider.upper()}_API_KEY": "dummy", "AB_REVIEW_PRO_MODEL": name}
    assert announced(staged, "--con-model", name, **env) == other.root.removeprefix("http://")
    staged.review("--con-model", name, code=0, **env)
    assert (len(other.calls), model.calls) == (2, [])


def test_a_redirect_to_another_host_is_not_followed(as_con, other):
    result, _ = as_con("openai/own", Http(307, headers={"Location": f"{other.url}/chat/completions"}))
    assert (result.code, other.calls) == (3, []) and f"{other.root[7:]} instead, so it was not sent" in result.out


@pytest.mark.parametrize("name", ["openai/own", ANTHROPIC, "ollama_chat/qwen3"])
@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_a_model_on_this_machine_is_never_reached_through_a_proxy(staged, as_con, other, name, variable):
    result, calls = as_con(name, advocate(), **{variable: other.root})
    assert (result.code, len(calls), other.calls) == (0, 1, [])
    assert "proxy" not in announced(staged, "--con-model", name, **{variable: other.root})


@pytest.mark.parametrize("name", ["openai/own", ANTHROPIC])
def test_a_proxy_in_use_is_named(staged, model, other, name):
    args, env = ("--con-model", name, "--api-base", REMOTE), {"http_proxy": other.root}
    assert announced(staged, *args, **env) == f"gateway.invalid through the proxy {other.root[7:]}"
    assert announced(staged, *args, no_proxy=".invalid", **env) == "gateway.invalid"
    staged.review(*args, code=0, **env)
    assert [call.path.startswith(REMOTE) for call in other.calls] == [True, True]


class Socks(BaseRequestHandler):
    """RFC 1928 with no login. Whatever name is asked for, it connects to the server's `target`."""

    def handle(self):
        client = self.request
        client.recv(257)
        client.sendall(b"\x05\x00")
        self.server.names.append(client.recv(262)[5:-2].decode())
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(self.server.target) as target:
            while True:
                ready = select.select([client, target], [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return
                (target if ready is client else client).sendall(data)


def test_a_socks_proxy(staged, model):
    with ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.target, proxy.names, proxy.daemon_threads = model.server_address, [], True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        url = f"socks5://127.0.0.1:{proxy.server_address[1]}"
        result = staged.run("--staged", "--con-model", ANTHROPIC, "--api-base", REMOTE, all_proxy=url)
        proxy.shutdown()
    assert (result.code, len(model.calls), set(proxy.names)) == (0, 2, {"gateway.invalid"})


def test_a_proxy_of_no_known_kind_is_blamed(staged, model, dead_url):
    report = staged.review("--api-base", REMOTE, code=3, http_proxy=dead_url.replace("http", "gopher"))
    assert "the proxy's address" in report["errors"][0]["cause"]


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"])
def test_a_private_authority(staged, secure, variable):
    server, certificate = secure
    staged.review("--con-model", ANTHROPIC, code=0, **{variable: certificate})
    assert len(server.calls) == 2


@pytest.mark.parametrize("env", [{}, {"REQUESTS_CA_BUNDLE": "pay.py"}], ids=["no authority", "not a certificate"])
def test_an_untrusted_certificate_is_blamed_with_what_to_set(staged, secure, env):
    result = staged.run("--staged", **env)
    assert (result.code, secure[0].calls) == (2, []) and "certificate" in result.err and "SSL_CERT_FILE" in result.err


@pytest.mark.parametrize(
    ("variable", "form"),
    [
        ("OLLAMA_API_BASE", "http://127.0.0.1:{}/v1"),
        ("OLLAMA_API_BASE", "http://127.0.0.1:{}/api/"),
        ("OLLAMA_HOST", "127.0.0.1:{}"),
        ("OLLAMA_HOST", "0.0.0.0:{}"),
        ("OLLAMA_HOST", ":{}"),
    ],
)
def test_ollama_is_found_and_called_however_its_address_is_written(staged, other, monkeypatch, variable, form):
    monkeypatch.delenv("OLLAMA_API_BASE")
    other.ollama_models = [{"name": "qwen3"}]
    result = staged.run("--staged", **{variable: form.format(other.server_port)})
    assert result.code == 0 and [call.path for call in other.calls] == ["/api/chat", "/api/chat"]
    assert f"goes to 127.0.0.1:{other.server_port}" in result.err


def test_a_404_blames_the_address_as_well_as_the_name(as_con):
    result, _ = as_con("ollama_chat/qwen3", Http(404, b"404 page not found"))
    assert result.code == 2 and "404 page not found" in result.err and "OLLAMA_API_BASE" in result.err
