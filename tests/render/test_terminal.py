"""The report and the progress on a real pseudo-terminal."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

import pytest
from support.model import advocate, item

LONG = "order.paid = round(order.paid / amount, ndigits=currency_of(order).digits)"
STYLE = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(*args, columns, **env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(["git-ab-review", *args], env=os.environ | {"TERM": "xterm"} | env, **streams):
        os.close(theirs)
        data = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                data += chunk
    os.close(ours)
    progress, verdict, report = data.decode().replace("\r\n", "\n").partition("BLOCKED")
    return progress, verdict + report


@pytest.mark.parametrize("colour", [True, False])
def test_a_narrow_terminal_gets_progress_and_a_report_that_fit(project, model, warm, colour):
    project.stage({"pay.py": LONG + "\n"})
    model.script(con=advocate(item(LONG, argument="it divides by zero " * 5)))
    progress, report = on_terminal("--staged", columns=40, NO_COLOR="" if colour else "1")
    assert "openai/con" in progress and "so far" in progress
    assert progress.rindex("\x1b[?25h") > progress.rindex("\x1b[?25l"), "the cursor is left hidden"
    assert bool(STYLE.search(progress)) == bool(STYLE.search(report)) == colour
    rows = STYLE.sub("", report).splitlines()
    assert all("git " in row for row in rows if len(row) > 40), "only a command to copy may run over"
    assert "".join(row.partition("│")[2] for row in rows).replace(" ", "") == LONG.replace(" ", "")


def test_a_long_quote_is_shortened_and_keeps_both_ends(project, model):
    code = "".join(f"step_{number} = run({number})\n" for number in range(1, 41))
    project.stage({"pay.py": code})
    model.script(con=advocate(item(code)))
    rows = project.run("--staged").out.splitlines()
    assert {"   1 │ step_1 = run(1)", "     ...", "  40 │ step_40 = run(40)"} <= set(rows) and len(rows) < 36
