import pytest
from support.project import SOUND

from ab_review.config import Settings
from ab_review.sandbox.availability import check_sandbox


@pytest.fixture
def think(project, model):
    """`git ab-review think` between openai/a and openai/b, in a repository that holds pay.py."""
    project.commit({"pay.py": SOUND})
    return lambda *args, **options: project.run("think", *args, AB_REVIEW_REVIEWER="openai/a,openai/b", **options)


@pytest.fixture
def sandboxed(sealed):
    if problem := check_sandbox(Settings()).problem:
        pytest.skip(problem)
