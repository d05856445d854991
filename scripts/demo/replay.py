"""Runs a command with the stored, model-written replies in `replies/` standing in for the three seats."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SEATS = ("pro", "con", "judge")


class StoredReplies(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        model = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        reply = Path(__file__).with_name("replies") / f"{model.removeprefix('stored-')}.json"
        message = {"role": "assistant", "content": reply.read_text(encoding="utf-8")}
        body = json.dumps({"model": model, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        """The command's own output is all that should show."""


def main() -> int:
    with ThreadingHTTPServer(("127.0.0.1", 0), StoredReplies) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {f"AB_REVIEW_{seat.upper()}_MODEL": f"openai/stored-{seat}" for seat in SEATS}
        settings["AB_REVIEW_API_BASE"] = f"http://127.0.0.1:{server.server_port}/v1"
        return subprocess.run(sys.argv[1:], env=os.environ | settings | {"OPENAI_API_KEY": "none"}).returncode


if __name__ == "__main__":
    sys.exit(main())
