import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ab_review.files import append_text, locked, write_atomically
from ab_review.scratch import scratch_folder


@pytest.mark.parametrize(
    ("before", "more"),
    [
        (b"", "é\n".encode()),
        ("café ".encode() + b"it\x92s\n", "é\n".encode()),
        (b"caf\xe9\r\nend", "\r\né\r\n".encode()),
        (b"\xef\xbb\xbf", "é\n".encode()),
        ("\ufeffa\r\n".encode("utf-16-le"), "é\r\n".encode("utf-16-le")),
        ("\ufeffa".encode("utf-32-be"), "\né\n".encode("utf-32-be")),
    ],
)
def test_appending_keeps_every_byte(tmp_path, before, more):
    note = tmp_path / "notes" / "note.md"
    write_atomically(note, before)
    append_text(note, "é\n")
    assert note.read_bytes() == before + more and list(note.parent.iterdir()) == [note]


def test_writers_that_run_at_once_all_land(tmp_path):
    note = tmp_path / "note.md"
    note.touch()

    def add(_):
        with locked(note):
            append_text(note, f"{len(note.read_text().split())}\n")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(12)))
    assert note.read_text().split() == [str(number) for number in range(12)]


def test_a_writer_that_waits_can_give_up(tmp_path):
    def give_up():
        raise TimeoutError

    def wait():
        with locked(tmp_path / "note.md", give_up):
            pass

    with locked(tmp_path / "note.md"), ThreadPoolExecutor() as pool, pytest.raises(TimeoutError):
        pool.submit(wait).result()


def test_a_scratch_folder_is_cleared_once_its_process_is_killed_and_not_before(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    script = "from ab_review.scratch import *\nwith scratch_folder() as f: (f / 'a').touch(); print(f); input()"
    env = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], env=env, text=True, **pipes) as other:
        theirs = tmp_path / other.stdout.readline().strip()
        with scratch_folder():
            assert (theirs / "a").exists()
        other.kill()
    with scratch_folder() as ours:
        assert not theirs.exists()
    assert not ours.exists()
