import json
import os
import shutil
import ssl
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import agent_cli
from support.model import advocate
from support.wires import Wires


@pytest.fixture
def model_class():
    return Wires


@pytest.fixture
def model(model, monkeypatch):
    """As everywhere, but it also speaks the other providers' protocols."""
    for name in ("ANTHROPIC", "GEMINI", "OLLAMA"):
        monkeypatch.setenv(f"{name}_API_BASE", model.root)
    for name in ("ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{name}_API_KEY", f"dummy-{name.lower()}-0123")
    return model


@pytest.fixture
def as_con(staged, model):
    """Review with this model answering in these steps. Gives the result and the calls that the model got."""

    def review(name, steps, *args, **env):
        bare = name.partition("/")[2]
        model.script(**{bare: steps})
        result = staged.run("--staged", "--format", "json", "--con-model", name, *args, **env)
        return result, model.to(bare)

    return review


@pytest.fixture
def secure(model, monkeypatch, tmp_path):
    """The seats' server behind TLS, and the file of the private authority that vouches for it."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is needed to make a certificate")
    key, certificate = str(tmp_path / "key.pem"), str(tmp_path / "certificate.pem")
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request, *names], check=True, capture_output=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Wires()
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    monkeypatch.setenv("OPENAI_API_BASE", server.url.replace("http:", "https:"))
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.root.replace("http:", "https:"))
    with server:
        yield server, certificate


@dataclass
class StandIns:
    folder: Path

    def add(self, program, **plan):
        """Put a program on PATH. `support.agent_cli` reads the plan."""
        path = self.folder / program
        path.write_text(f"#!{sys.executable} -IS\n{Path(agent_cli.__file__).read_text()}")
        path.chmod(0o755)
        (self.folder / f"{program}.json").write_text(json.dumps({"reply": advocate()} | plan))

    def runs(self):
        paths = sorted(self.folder.glob("*.run"), key=lambda path: path.stat().st_mtime_ns)
        return [json.loads(path.read_text()) for path in paths]


@pytest.fixture
def clis(tmp_path, monkeypatch, sealed):
    (folder := tmp_path / "clis").mkdir()
    monkeypatch.setenv("STAND_IN", str(folder))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return StandIns(folder)
