import pytest
from support.snapshot import checked, checker_of


@pytest.fixture
def check():
    """Check one quote of a file with the given text."""

    def run(text, snippet, line=None, path="code.py", old=None, **more):
        checker = checker_of({path: text}, {path: text if old is None else old})
        return checked(checker, {"file": path, "line": line, "snippet": snippet, "strength": "strong"} | more)

    return run
