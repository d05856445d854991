"""Doing ahead of time what litellm leaves until its first call. Only names of code pass through here, never data."""

import os
import pkgutil
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from ab_review.models.hosted.server import OFFLINE


def basics() -> None:
    """Import it, index the price list and read the bundled certificates. A run that names others loads its own."""
    os.environ.update(OFFLINE)
    from ab_review.models.hosted import completion

    with suppress(Exception):
        completion.index_prices()
        completion.ssl_context()


def used_since(modules: Collection[str]) -> list[str]:
    """What calls have needed beyond these modules: more modules, and with them the classes that pydantic built."""
    new = [f"{name}:" for name in list(sys.modules) if name not in modules]
    if not new:
        return []
    return [*new, *_built_classes(sys.modules["pydantic"].BaseModel)]


def load(names: list[str]) -> None:
    """`names` are from `used_since`, in another process."""
    for name in names:
        with suppress(Exception):
            found = pkgutil.resolve_name(name)
            if not name.endswith(":"):
                found.model_rebuild()


def _built_classes(base: Any) -> Iterator[str]:
    for each in base.__subclasses__():
        if vars(each).get("__pydantic_complete__"):
            yield f"{each.__module__}:{each.__name__}"
        yield from _built_classes(each)
