"""Reviews that run in a process of their own."""

import threading
import time

from support.model import advocate, item
from support.project import BUG

_PATIENCE = 180  # seconds; only a failing test waits this long


def until(condition):
    """Its first value that is true."""
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def status(project):
    result = project.run("status", "--format", "json")
    assert result.code == 0, result.err
    return result.json


def states(project):
    return [review["state"] for review in status(project)["reviews"]]


def settled(project):
    """The status, once no review is under way."""
    until(lambda: set(states(project)) <= {"finished", "died"})
    return status(project)


class Critic:
    """Con objects wherever the bug is in the change. While `free` is clear, it does not answer."""

    def __init__(self, model):
        self.free = threading.Event()
        self.free.set()
        model.script(con=self._answer)

    def _answer(self, call):
        self.free.wait(_PATIENCE)
        return advocate(*[item(BUG)] * (f"+     {BUG}" in call.text))
