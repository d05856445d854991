import pytest
from support.forge import Forge
from support.strict_forges import StrictGitHub, StrictGitLab


@pytest.fixture
def github(tmp_path, sealed):
    with Forge(tmp_path / "github") as server:
        yield server.as_github()


@pytest.fixture
def gitlab(tmp_path, sealed):
    with Forge(tmp_path / "gitlab") as server:
        yield server.as_gitlab()


@pytest.fixture
def elsewhere(tmp_path, sealed):
    """Another host, which no token belongs to. It serves the same repositories."""
    with Forge(tmp_path / "github") as server:
        yield server


@pytest.fixture(params=[StrictGitHub, StrictGitLab], ids=["github", "gitlab"])
def forge(request, tmp_path, sealed):
    """One that takes comments."""
    with request.param(tmp_path / "forge") as server:
        yield server.start()
